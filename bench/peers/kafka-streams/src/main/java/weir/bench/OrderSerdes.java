package weir.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** Binary forms of the orders' key and sums, for the repartition topic and the store. */
final class OrderSerdes {
  static final Serde<Shop> SHOP = Serdes.serdeFrom((topic, shop) -> write(shop), (topic, bytes) -> readShop(bytes));
  static final Serde<Sales> SALES = Serdes.serdeFrom(
      (topic, sales) -> sales == null ? null : write(sales),
      (topic, bytes) -> bytes == null ? null : readSales(bytes));

  private static byte[] write(Shop shop) {
    byte[] name = shop.name.getBytes(UTF_8);
    byte[] region = shop.region.getBytes(UTF_8);
    return ByteBuffer.allocate(Short.BYTES + name.length + region.length)
        .putShort((short) name.length).put(name).put(region).array();
  }

  private static Shop readShop(byte[] bytes) {
    int nameLength = ByteBuffer.wrap(bytes).getShort();
    int region = Short.BYTES + nameLength;
    return new Shop(
        new String(bytes, Short.BYTES, nameLength, UTF_8), new String(bytes, region, bytes.length - region, UTF_8));
  }

  private static byte[] write(Sales sales) {
    return ByteBuffer.allocate(2 * Long.BYTES).putLong(sales.cents).putLong(sales.items).array();
  }

  private static Sales readSales(byte[] bytes) {
    ByteBuffer buffer = ByteBuffer.wrap(bytes);
    return new Sales(buffer.getLong(), buffer.getLong());
  }
}
