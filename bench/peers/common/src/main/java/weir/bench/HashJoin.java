package weir.bench;

import it.unimi.dsi.fastutil.objects.Object2LongOpenHashMap;
import java.util.function.ObjLongConsumer;

/**
 * Joins one partition of one batch. A key occurs at most once on each side, so its second row is
 * the match of its first, and the lists that an engine's general join keeps for it are not needed.
 */
final class HashJoin {
  private static final long ABSENT = Long.MIN_VALUE;

  private final Object2LongOpenHashMap<String> amounts = new Object2LongOpenHashMap<>(1 << 12, 0.5f);

  HashJoin() {
    amounts.defaultReturnValue(ABSENT);
  }

  /** Takes a row of either side, and reports the sum of both amounts if it completes a pair. */
  void add(String key, long amount, ObjLongConsumer<String> matches) {
    long other = amounts.put(key, amount);
    if (other != ABSENT) {
      matches.accept(key, amount + other);
    }
  }
}
