package weir.bench;

import it.unimi.dsi.fastutil.longs.Long2LongOpenHashMap;
import java.time.Duration;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Nexmark's query 5: the auctions with the most bids in each window. Both shuffles have a combiner. */
final class HotItems {
  private static final Duration LENGTH = Duration.ofSeconds(10);
  private static final long SLIDE_MILLIS = 2000;
  private static final Duration SLIDE = Duration.ofMillis(SLIDE_MILLIS);

  private static final TypeInformation<Tuple2<Long, Long>> PANE_COUNT = Types.TUPLE(Types.LONG, Types.LONG);
  private static final TypeInformation<Tuple3<Long, Long, Long>> WINDOW_COUNT = Types.TUPLE(Types.LONG, Types.LONG, Types.LONG);
  private static final TypeInformation<Tuple2<Long, Leaders>> LEADERS = Types.TUPLE(Types.LONG, Types.POJO(Leaders.class));

  static DataStream<Tuple2<String, Long>> query(DataStream<Bid> bids) {
    var counts = Combining.timed(bids, PaneCounter::new, PANE_COUNT, (key, count) -> PaneCounter.start(key))
        .keyBy(row -> PaneCounter.auction(row.f0), Types.LONG)
        .window(SlidingEventTimeWindows.of(LENGTH, SLIDE))
        .reduce((a, b) -> Tuple2.of(a.f0, a.f1 + b.f1), HotItems::label, WINDOW_COUNT);
    return Combining.timed(counts, Leaders.ByWindow::new, LEADERS, (end, leaders) -> end - 1)
        .windowAll(TumblingEventTimeWindows.of(SLIDE))
        .reduce((a, b) -> Tuple2.of(a.f0, a.f1.merge(b.f1)))
        .flatMap(HotItems::rows, Flink.ROW)
        .setParallelism(1);
  }

  private static void label(Long auction, TimeWindow window, Iterable<Tuple2<Long, Long>> sum, Collector<Tuple3<Long, Long, Long>> out) {
    out.collect(Tuple3.of(window.getEnd(), auction, sum.iterator().next().f1));
  }

  private static void rows(Tuple2<Long, Leaders> window, Collector<Tuple2<String, Long>> out) {
    for (long auction : window.f1.auctions()) {
      out.collect(Tuple2.of(Long.toString(auction), window.f1.bids() * window.f0));
    }
  }

  /** Counts by slide and auction, which share one primitive key, so that no bid visits five windows. */
  private static final class PaneCounter implements Combiner<Bid, Long, Long> {
    private final Long2LongOpenHashMap counts = new Long2LongOpenHashMap(1 << 12, 0.5f);

    static long start(long key) {
      return (key >>> 32) * SLIDE_MILLIS;
    }

    static long auction(long key) {
      return key & 0xffffffffL;
    }

    @Override
    public void add(Bid bid) {
      counts.addTo((bid.at() / SLIDE_MILLIS) << 32 | bid.auction(), 1);
    }

    @Override
    public int size() {
      return counts.size();
    }

    @Override
    public void drain(BiConsumer<Long, Long> out) {
      counts.long2LongEntrySet().fastForEach(entry -> out.accept(entry.getLongKey(), entry.getLongValue()));
      counts.clear();
    }
  }
}
