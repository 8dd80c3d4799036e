package weir.bench;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.api.java.function.ForeachFunction;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryProgress;
import org.apache.spark.sql.streaming.Trigger;

/** A Structured Streaming query that has run to the end of its input, timed by Spark's own account. */
record Query(List<StreamingQueryProgress> batches) {
  /** Runs the batches back to back, and hands each to the sink. */
  static Query run(Pass pass, Dataset<Row> rows, Consumer<Dataset<Row>> sink) throws Exception {
    StreamingQuery query = rows.writeStream()
        .outputMode("update")
        .option("checkpointLocation", pass.folder.toString())
        .trigger(Trigger.AvailableNow())
        .foreachBatch((VoidFunction2<Dataset<Row>, Long>) (batch, id) -> sink.accept(batch))
        .start();
    query.awaitTermination();
    return new Query(Arrays.asList(query.recentProgress()));
  }

  /** Like {@link #run}, for a sink that takes a row at a time inside the tasks. */
  static Query runEach(Pass pass, Dataset<Row> rows, ForeachFunction<Row> sink) throws Exception {
    return run(pass, rows, batch -> batch.foreach(sink));
  }

  /** Processing, with the writes of the offset and commit logs. */
  double seconds() {
    return secondsWithoutLog() + spentOn("walCommit") + spentOn("commitOffsets");
  }

  /** Processing alone, for a workload that asks for no checkpoint. */
  double secondsWithoutLog() {
    return spentOn("addBatch");
  }

  private double spentOn(String step) {
    return batches.stream().mapToLong(batch -> batch.durationMs().getOrDefault(step, 0L)).sum() / 1e3;
  }
}
