package weir.bench;

import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.function.ToLongFunction;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.Repartitioned;

/** One pass as a Streams application, whose new id gives it empty state and no offsets. */
final class Application {
  final StreamsBuilder builder = new StreamsBuilder();
  final Progress progress;

  private final String id = "streams-" + UUID.randomUUID();
  private final Options options;
  private final Pass pass;

  Application(Options options, Pass pass) {
    this.options = options;
    this.pass = pass;
    progress = new Progress(options.number("messages"), pass.stopwatch);
  }

  /** The topic's messages, combined on each thread and then repartitioned by key. */
  <I, K, V> KGroupedStream<K, V> partials(
      Serde<I> input, Combiner.Factory<I, K, V> combiner, Serde<K> key, Serde<V> value, ToLongFunction<V> amount) {
    var buffers = ThreadLocal.withInitial(() -> new Buffer<>(combiner.get(), amount, options.combinerKeys(), progress));
    return builder.stream(options.text("topic"), Consumed.with(Serdes.ByteArray(), input))
        .process(() -> new Combining<>(buffers))
        .repartition(Repartitioned.with(key, value).withNumberOfPartitions(options.partitions()))
        .peek((k, partial) -> progress.arrived(amount.applyAsLong(partial)))
        .groupByKey(Grouped.with(key, value));
  }

  /** The sink: takes a key's running total within a window. */
  void deliver(long window, String key, long total) {
    progress.delivered(pass.update(window, key, total));
  }

  /** Runs until the sink has everything, and returns the seconds since the first message. */
  double run() throws Exception {
    return run(Map.of());
  }

  /** The same, with some settings in place of the usual. */
  double run(Map<String, String> overrides) throws Exception {
    Properties settings = Settings.of(options, id, pass.folder);
    settings.putAll(overrides);
    try (var cluster = new Cluster(options.text("brokers"), id);
        var streams = new KafkaStreams(builder.build(), settings)) {
      streams.setUncaughtExceptionHandler(this::fail);
      // Paused until every thread has its tasks, so that no rebalance is on the clock.
      streams.pause();
      streams.start();
      cluster.awaitMembers(options.cores(), progress::isOver);
      streams.resume();
      progress.await();
    }
    return pass.stopwatch.seconds();
  }

  private StreamThreadExceptionResponse fail(Throwable failure) {
    progress.fail(failure);
    return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
  }
}
