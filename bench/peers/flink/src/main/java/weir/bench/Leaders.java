package weir.bench;

import it.unimi.dsi.fastutil.longs.Long2ObjectOpenHashMap;
import java.util.Arrays;
import java.util.function.BiConsumer;
import java.util.stream.LongStream;
import org.apache.flink.api.java.tuple.Tuple3;

/** The auctions that tie for the most bids. */
public record Leaders(long bids, long[] auctions) {
  Leaders merge(Leaders other) {
    if (bids != other.bids) {
      return bids > other.bids ? this : other;
    }
    return new Leaders(bids, LongStream.concat(Arrays.stream(auctions), Arrays.stream(other.auctions)).toArray());
  }

  /** Finds each window's leaders among rows of its end, an auction and that auction's bids. */
  static final class ByWindow implements Combiner<Tuple3<Long, Long, Long>, Long, Leaders> {
    private final Long2ObjectOpenHashMap<Leaders> windows = new Long2ObjectOpenHashMap<>();

    @Override
    public void add(Tuple3<Long, Long, Long> row) {
      long end = row.f0;
      Leaders best = windows.get(end);
      if (best == null || row.f2 >= best.bids) {
        windows.merge(end, new Leaders(row.f2, new long[] {row.f1}), Leaders::merge);
      }
    }

    @Override
    public int size() {
      return windows.size();
    }

    @Override
    public void drain(BiConsumer<Long, Leaders> out) {
      windows.forEach(out);
      windows.clear();
    }
  }
}
