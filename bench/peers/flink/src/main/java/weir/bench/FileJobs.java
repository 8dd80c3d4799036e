package weir.bench;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The workloads that read files. They take no checkpoints, and so do without keyed state. */
record FileJobs(Options options) {
  Result words(Pass pass) throws Exception {
    StreamExecutionEnvironment env = Settings.plain(options, pass);
    DataStream<String> lines = new LineFeed(1, slice("file")).stream(env, Types.STRING);
    var partials = Combining.apply(lines, WordCounter::new, Flink.ROW, options.combinerKeys());
    Combining.apply(byKey(partials), PartialCounter::new, Flink.ROW, Integer.MAX_VALUE).sinkTo(Sinks.rows());
    env.execute();
    return Result.ofWords(pass.stopwatch.seconds(), pass.digest());
  }

  Result join(Pass pass) throws Exception {
    StreamExecutionEnvironment env = Settings.plain(options, pass);
    Slice left = slice("left");
    Slice right = slice("right");
    DataStream<Tuple2<String, Long>> amounts = new LineFeed(options.number("batches"), left, right)
        .stream(env, Types.STRING)
        .map(line -> Amounts.parse(line, Tuple2::of), Flink.ROW);
    byKey(amounts).transform("join", Flink.ROW, new Joining()).sinkTo(Sinks.rows());
    env.execute();
    return new Result(pass.stopwatch.seconds(), (long) left.size() + right.size(), pass.digest());
  }

  /** Cheaper than keyBy, which hashes a key twice and sets a state context for every row. */
  private static DataStream<Tuple2<String, Long>> byKey(DataStream<Tuple2<String, Long>> rows) {
    return rows.partitionCustom((String key, int parts) -> Math.floorMod(key.hashCode(), parts), row -> row.f0);
  }

  private Slice slice(String key) {
    return Slice.of(options.text(key));
  }

  private static final class PartialCounter extends Counter<Tuple2<String, Long>> {
    @Override
    public void add(Tuple2<String, Long> partial) {
      count(partial.f0, partial.f1);
    }
  }
}
