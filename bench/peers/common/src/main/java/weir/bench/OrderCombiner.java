package weir.bench;

import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;

/** Parses orders and sums them by shop. */
final class OrderCombiner implements Combiner<byte[], Shop, Sales> {
  private final Map<Shop, Sales> sums = new HashMap<>();

  @Override
  public void add(byte[] json) {
    Order order = Order.parse(json);
    Sales sum = sums.putIfAbsent(order.shop, order.sales);
    if (sum != null) {
      sum.cents += order.sales.cents;
      sum.items += order.sales.items;
    }
  }

  @Override
  public int size() {
    return sums.size();
  }

  @Override
  public void drain(BiConsumer<Shop, Sales> out) {
    sums.forEach(out);
    sums.clear();
  }
}
