package weir.bench;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Aggregates one thread's input in place, so that an engine shuffles a row a key, not a row a record. */
interface Combiner<I, K, V> {
  interface Factory<I, K, V> extends Supplier<Combiner<I, K, V>>, Serializable {}

  void add(I input);

  /** The number of keys held. */
  int size();

  /** Hands over every key with its aggregate, and forgets them. */
  void drain(BiConsumer<K, V> out);

  /** Aggregates a whole partition into rows. */
  default <R> Iterator<R> combine(Iterator<I> inputs, BiFunction<K, V, R> toRow) {
    inputs.forEachRemaining(this::add);
    var rows = new ArrayList<R>(size());
    drain((key, value) -> rows.add(toRow.apply(key, value)));
    return rows.iterator();
  }
}
