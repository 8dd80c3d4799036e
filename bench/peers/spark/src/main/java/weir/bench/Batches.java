package weir.bench;

import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.streaming.Duration;
import org.apache.spark.streaming.Durations;
import org.apache.spark.streaming.api.java.JavaDStream;
import org.apache.spark.streaming.api.java.JavaStreamingContext;
import org.apache.spark.streaming.scheduler.BatchInfo;
import org.apache.spark.streaming.scheduler.StreamingListener;
import org.apache.spark.streaming.scheduler.StreamingListenerBatchCompleted;
import org.apache.spark.util.ManualClock;

/** A streaming context that is run batch by batch, and timed by Spark's own account of each. */
final class Batches implements AutoCloseable {
  final JavaStreamingContext context;

  private final Duration interval;
  private final BlockingQueue<BatchInfo> completed = new LinkedBlockingQueue<>();

  Batches(JavaSparkContext spark) {
    this(spark, Durations.seconds(1));
  }

  Batches(JavaSparkContext spark, Duration interval) {
    this.interval = interval;
    context = new JavaStreamingContext(spark, interval);
    context.addStreamingListener(new StreamingListener() {
      @Override
      public void onBatchCompleted(StreamingListenerBatchCompleted event) {
        completed.add(event.batchInfo());
      }
    });
  }

  /** A stream that has a file's lines in equal batches. */
  JavaDStream<String> lines(Slice file, int batches, int partitions) {
    return lines(IntStream.range(0, batches).mapToObj(i -> file.part(i, batches)).toList(), partitions);
  }

  /** A stream that has one slice in each batch. */
  JavaDStream<String> lines(List<Slice> batches, int partitions) {
    List<Integer> parts = IntStream.range(0, partitions).boxed().toList();
    var queue = new ArrayDeque<JavaRDD<String>>();
    for (Slice batch : batches) {
      queue.add(context.sparkContext().parallelize(parts, partitions)
          .flatMap(part -> batch.part(part, partitions).lines().iterator()));
    }
    return context.queueStream(queue, true, context.sparkContext().emptyRDD());
  }

  /** Runs a number of batches on simulated time, and returns the seconds spent processing them. */
  double run(int batches) throws InterruptedException {
    return runUntil(batches, batch -> 1);
  }

  /** Like {@link #run}, but goes on until the batches' progress adds up to a goal. */
  double runUntil(long goal, ToLongFunction<BatchInfo> progress) throws InterruptedException {
    context.start();
    var clock = (ManualClock) context.ssc().scheduler().clock();
    long millis = 0;
    for (long done = 0; done < goal; ) {
      clock.advance(interval.milliseconds());
      BatchInfo batch = next();
      millis += (Long) batch.processingDelay().get();
      done += progress.applyAsLong(batch);
    }
    return millis / 1e3;
  }

  /** Waits for the next batch to end, and throws if it or the context has failed. */
  BatchInfo next() throws InterruptedException {
    BatchInfo batch;
    do {
      batch = completed.poll(1, TimeUnit.SECONDS);
      context.awaitTerminationOrTimeout(1); // Throws what the scheduler has reported.
    } while (batch == null);
    if (batch.outputOperationInfos().values().exists(output -> output.failureReason().isDefined())) {
      throw new IllegalStateException("a batch failed: " + batch.outputOperationInfos());
    }
    return batch;
  }

  @Override
  public void close() {
    context.stop(false, false);
    context.sparkContext().getPersistentRDDs().values().forEach(rdd -> rdd.unpersist(true));
  }
}
