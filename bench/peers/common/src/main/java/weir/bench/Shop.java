package weir.bench;

/** The key of the orders. It is a plain class because Spark's Kryo cannot write a record. */
public final class Shop {
  public String name;
  public String region;

  public Shop() {}

  Shop(String name, String region) {
    this.name = name;
    this.region = region;
  }

  /** The key of the result row. */
  String label() {
    return name + "/" + region;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Shop shop && name.equals(shop.name) && region.equals(shop.region);
  }

  @Override
  public int hashCode() {
    // With the usual 31, names that differ in their last digits would collide across regions.
    return name.hashCode() * 0x9e3779b1 + region.hashCode();
  }
}
