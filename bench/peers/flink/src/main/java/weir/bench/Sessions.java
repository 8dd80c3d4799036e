package weir.bench;

import it.unimi.dsi.fastutil.longs.Long2ObjectOpenHashMap;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;

/** Nexmark's query 11: the bids in each session of a bidder. Flink merges runs of bids, not single ones. */
final class Sessions {
  private static final TypeInformation<Tuple2<Long, Run>> RUN = Types.TUPLE(Types.LONG, Types.POJO(Run.class));

  static DataStream<Tuple2<String, Long>> query(DataStream<Bid> bids) {
    return Combining.timed(bids, RunCombiner::new, RUN, (bidder, run) -> run.first)
        .keyBy(row -> row.f0, Types.LONG)
        .window(EventTimeSessionWindows.withDynamicGap(Sessions::windowLength))
        .reduce((a, b) -> Tuple2.of(a.f0, a.f1.plus(b.f1)))
        .map(Sessions::row, Flink.ROW);
  }

  /** A millisecond short, because Flink also merges windows that only touch. */
  private static long windowLength(Tuple2<Long, Run> row) {
    return row.f1.last - row.f1.first + Run.GAP_MILLIS - 1;
  }

  private static Tuple2<String, Long> row(Tuple2<Long, Run> session) {
    Run run = session.f1;
    return Tuple2.of(session.f0.toString(), run.bids * run.first + run.last + Run.GAP_MILLIS);
  }

  /** Grows each bidder's latest run, and starts another for a bid that is a gap away from it. */
  private static final class RunCombiner implements Combiner<Bid, Long, Run> {
    private final Long2ObjectOpenHashMap<Run> latest = new Long2ObjectOpenHashMap<>(1 << 12, 0.5f);
    private final List<Tuple2<Long, Run>> runs = new ArrayList<>();

    @Override
    public void add(Bid bid) {
      Run run = latest.get(bid.bidder());
      if (run != null && run.reaches(bid.at())) {
        run.add(bid.at(), bid.at(), 1);
        return;
      }
      run = new Run(bid.at());
      latest.put(bid.bidder(), run);
      runs.add(Tuple2.of(bid.bidder(), run));
    }

    @Override
    public int size() {
      return runs.size();
    }

    @Override
    public void drain(BiConsumer<Long, Run> out) {
      runs.forEach(row -> out.accept(row.f0, row.f1));
      runs.clear();
      latest.clear();
    }
  }
}
