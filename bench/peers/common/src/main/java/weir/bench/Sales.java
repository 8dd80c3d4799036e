package weir.bench;

/** The sums over some orders. */
public final class Sales {
  public long cents;
  public long items;

  public Sales() {}

  Sales(long cents, long items) {
    this.cents = cents;
    this.items = items;
  }

  Sales plus(Sales other) {
    return new Sales(cents + other.cents, items + other.items);
  }

  /** The n of the result row. */
  long total() {
    return cents + items;
  }
}
