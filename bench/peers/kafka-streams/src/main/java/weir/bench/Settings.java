package weir.bench;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;

/** How Kafka Streams is configured. */
final class Settings {
  private static final String TEN_MINUTES = "600000";

  static Properties of(Options options, String id, Path folder) {
    var settings = new Properties();
    settings.put("application.id", id);
    settings.put("bootstrap.servers", options.text("brokers"));
    settings.put("state.dir", folder.toString());
    settings.put("num.stream.threads", options.cores());
    settings.put("processing.guarantee", "exactly_once_v2");
    // Buffer asks for a commit every second, once it is empty. The timer's commits would not wait for that.
    settings.put("commit.interval.ms", TEN_MINUTES);
    settings.put("producer.transaction.timeout.ms", TEN_MINUTES);
    // Enough for every key, so that a commit writes each only once.
    settings.put("statestore.cache.max.bytes", options.text("cache", "268435456"));
    tuneReading(settings, options);
    tuneWriting(settings, options);
    return settings;
  }

  /** What differs with large state. Any key with a dot in it is taken for a setting of Streams'. */
  static Map<String, String> onRocksDb(Options options) {
    var settings = new HashMap<String, String>();
    settings.put("commit.interval.ms", "1000");
    settings.put("rocksdb.config.setter", Rocks.class.getName());
    settings.put(Rocks.MEMORY, options.text("rocksdb"));
    // The heap holds several times what the cache counts, and a larger cache keeps the collector busy.
    settings.put("statestore.cache.max.bytes", options.text("cache", "16777216"));
    settings.putAll(options.dotted());
    return settings;
  }

  private static void tuneReading(Properties settings, Options options) {
    Consumers.tuning(options).forEach((key, value) -> settings.put("consumer." + key, value));
    // With the default of 1,000, every poll would pause its partition.
    settings.put("buffered.records.per.partition", options.text("buffered", "20000"));
    // Never wait for an empty partition, or long for an empty poll.
    settings.put("max.task.idle.ms", "-1");
    settings.put("poll.ms", "10");
    // Members learn of a rebalance from their heartbeats; this only shortens the start.
    settings.put("consumer.heartbeat.interval.ms", "500");
  }

  private static void tuneWriting(Properties settings, Options options) {
    // Rows leave in bursts that a commit ends, so large batches delay nothing.
    settings.put("producer.batch.size", options.text("produce", "262144"));
    settings.put("producer.linger.ms", "100");
    // A transaction's first write is retried while the broker still completes the one before.
    settings.put("producer.retry.backoff.ms", "5");
  }
}
