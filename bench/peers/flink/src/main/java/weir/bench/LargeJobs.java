package weir.bench;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFilterFunction;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The workloads whose state is larger than memory, on RocksDB with a checkpoint every second. */
record LargeJobs(Options options) {
  Result counts(Pass pass) throws Exception {
    StreamExecutionEnvironment env = Settings.onRocksDb(options, pass);
    partials(Generating.keys(env, options))
        .keyBy(row -> row.f0, Types.STRING)
        .map(new Totalling(), Flink.ROW)
        .filter(row -> Keyspace.sampled(row.f0))
        .sinkTo(Sinks.totals());
    return run(env, pass);
  }

  Result dedupe(Pass pass) throws Exception {
    StreamExecutionEnvironment env = Settings.onRocksDb(options, pass);
    Generating.keys(env, options)
        .keyBy(id -> id, Types.STRING)
        .filter(new Unseen())
        .map(id -> Tuple2.of(Keyspace.tail(id), 1L), Flink.ROW)
        .sinkTo(Sinks.rows());
    return run(env, pass);
  }

  /** A row for each record or, if a combiner is asked for, for each key that it held. */
  private DataStream<Tuple2<String, Long>> partials(DataStream<String> keys) {
    int combinerKeys = options.number("combiner", 0);
    return combinerKeys == 0
        ? keys.map(key -> Tuple2.of(key, 1L), Flink.ROW)
        : Combining.apply(keys, WordCounter::new, Flink.ROW, combinerKeys);
  }

  private static Result run(StreamExecutionEnvironment env, Pass pass) throws Exception {
    env.execute();
    return new Result(pass.stopwatch.seconds(), pass.cutoff.end(), pass.digest(), pass.checkpoints.sum() + " checkpoints");
  }

  /** Stores only the total, where Flink's reduce would store the key a second time. */
  private static final class Totalling extends RichMapFunction<Tuple2<String, Long>, Tuple2<String, Long>> {
    private transient ValueState<Long> total;

    @Override
    public void open(OpenContext context) {
      total = getRuntimeContext().getState(new ValueStateDescriptor<>("total", Types.LONG));
    }

    @Override
    public Tuple2<String, Long> map(Tuple2<String, Long> row) throws Exception {
      Long before = total.value();
      row.f1 += before == null ? 0 : before;
      total.update(row.f1);
      return row;
    }
  }

  /** Leaves expiry to RocksDB's compaction, which is cheaper than a timer for each id. */
  private static final class Unseen extends RichFilterFunction<String> {
    private static final long ENTRIES_PER_CLOCK_READING = 100_000;

    private transient ValueState<Boolean> seen;

    @Override
    public void open(OpenContext context) {
      var descriptor = new ValueStateDescriptor<>("seen", Types.BOOLEAN);
      descriptor.enableTimeToLive(
          StateTtlConfig.newBuilder(Keyspace.TTL).cleanupInRocksdbCompactFilter(ENTRIES_PER_CLOCK_READING).build());
      seen = getRuntimeContext().getState(descriptor);
    }

    @Override
    public boolean filter(String id) throws Exception {
      if (seen.value() != null) {
        return false;
      }
      seen.update(true);
      return true;
    }
  }
}
