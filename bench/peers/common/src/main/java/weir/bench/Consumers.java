package weir.bench;

import java.util.Map;

/** The settings of every peer's Kafka consumers. */
final class Consumers {
  /** Settings for reading a backlog: large fetches, handed over in large polls. */
  static Map<String, String> tuning(Options options) {
    return Map.of(
        "max.partition.fetch.bytes", options.text("fetch", "2097152"),
        "max.poll.records", options.text("poll", "10000"),
        // The kernel's own sizing beats Kafka's fixed 64 KiB.
        "receive.buffer.bytes", "-1",
        // A fetch of drained partitions holds up the next one to the same broker.
        "fetch.max.wait.ms", "10");
  }
}
