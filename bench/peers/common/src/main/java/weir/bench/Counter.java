package weir.bench;

import it.unimi.dsi.fastutil.objects.Object2LongOpenHashMap;
import java.util.function.BiConsumer;

/** Counts strings in a table of primitives, with one look-up and no boxing for each. */
abstract class Counter<I> implements Combiner<I, String, Long> {
  // A sparse table, because every collision compares two strings.
  private final Object2LongOpenHashMap<String> counts = new Object2LongOpenHashMap<>(1 << 12, 0.5f);

  final void count(String key, long n) {
    counts.addTo(key, n);
  }

  @Override
  public final int size() {
    return counts.size();
  }

  @Override
  public final void drain(BiConsumer<String, Long> out) {
    counts.object2LongEntrySet().fastForEach(entry -> out.accept(entry.getKey(), entry.getLongValue()));
    counts.clear();
  }
}
