package weir.bench;

import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs a query on a file of bids, on event time and with no checkpoint. */
record Nexmark(Options options, int bidsBetweenWatermarks, Function<DataStream<Bid>, DataStream<Tuple2<String, Long>>> query) implements Harness.Workload {
  @Override
  public Result run(Pass pass) throws Exception {
    StreamExecutionEnvironment env = Settings.plain(options, pass);
    var feed = new BidFeed(options, bidsBetweenWatermarks);
    var rows = query.apply(feed.stream(env, Types.POJO(Bid.class)));
    rows.sinkTo(Sinks.rows()).setParallelism(rows.getParallelism());
    env.execute();
    return new Result(pass.stopwatch.seconds(), feed.size(), pass.digest());
  }
}
