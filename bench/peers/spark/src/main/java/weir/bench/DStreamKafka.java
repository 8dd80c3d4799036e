package weir.bench;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.Optional;
import org.apache.spark.streaming.State;
import org.apache.spark.streaming.StateSpec;
import org.apache.spark.streaming.api.java.JavaDStream;
import org.apache.spark.streaming.api.java.JavaPairDStream;
import org.apache.spark.streaming.kafka010.ConsumerStrategies;
import org.apache.spark.streaming.kafka010.KafkaUtils;
import org.apache.spark.streaming.kafka010.LocationStrategies;
import org.apache.spark.streaming.kafka010.PerPartitionConfig;
import org.apache.spark.streaming.scheduler.BatchInfo;
import scala.Tuple2;

/** The DStream workloads that read Kafka. Every batch's offsets are checkpointed. */
record DStreamKafka(Options options, JavaSparkContext spark) {
  Result counts(Pass pass) throws InterruptedException {
    try (var batches = new Batches(spark)) {
      JavaDStream<String> lines = messages(batches, StringDeserializer.class);
      // The same partitioner on both steps avoids a second shuffle.
      JavaDStream<Tuple2<String, Long>> totals = Pairs.countWords(lines, options)
          .mapWithState(StateSpec.function(DStreamKafka::accumulate).numPartitions(options.partitions()));
      // Spark saves this state every tenth batch, and recovers the rest from the saved offsets.
      totals.foreachRDD(rdd -> rdd.foreach(row -> Pass.current().update(row._1(), row._2())));
      return Result.ofWords(drain(batches, pass), pass.digest());
    }
  }

  Result orders(Pass pass) throws InterruptedException {
    try (var batches = new Batches(spark)) {
      JavaDStream<byte[]> orders = messages(batches, ByteArrayDeserializer.class);
      // A batch is one second, and so is the tumbling window itself.
      JavaPairDStream<Shop, Sales> sales =
          Pairs.merge(Pairs.combine(orders, OrderCombiner::new), Sales::plus, options.partitions());
      Pairs.sink(sales.mapToPair(row -> new Tuple2<>(row._1().label(), row._2().total())));
      return new Result(drain(batches, pass), options.number("messages"), pass.digest());
    }
  }

  private static Tuple2<String, Long> accumulate(String word, Optional<Long> count, State<Long> state) {
    Long total = count.get() + (state.exists() ? state.get() : 0);
    state.update(total);
    return new Tuple2<>(word, total);
  }

  private double drain(Batches batches, Pass pass) throws InterruptedException {
    batches.context.checkpoint(pass.folder.toString());
    return batches.runUntil(options.number("messages"), BatchInfo::numRecords);
  }

  private <V> JavaDStream<V> messages(Batches batches, Class<? extends Deserializer<V>> deserializer) {
    Map<String, Object> settings = consumerSettings(deserializer);
    List<TopicPartition> assigned = topicPartitions(settings);
    var limit = new Limit(Math.max(1, Settings.messagesPerBatch(options) / assigned.size()));
    int partitions = options.partitions();
    return KafkaUtils.createDirectStream(batches.context, LocationStrategies.PreferConsistent(),
            ConsumerStrategies.<byte[], V>Assign(assigned, settings), limit)
        // A task for each of Kafka's partitions would repeat the keys in as many combiners.
        .transform(rdd -> rdd.map(message -> message.value()).coalesce(partitions));
  }

  private Map<String, Object> consumerSettings(Class<?> deserializer) {
    var settings = new HashMap<String, Object>(Consumers.tuning(options));
    settings.put("bootstrap.servers", options.text("brokers"));
    // Tasks' consumers are cached by group, so they stay connected from pass to pass.
    settings.put("group.id", "dstream");
    // This connector turns "let the kernel choose" into 64 KiB, so ask for more outright.
    settings.put("receive.buffer.bytes", 4 << 20);
    settings.put("enable.auto.commit", "false");
    settings.put("auto.offset.reset", "earliest");
    settings.put("key.deserializer", ByteArrayDeserializer.class);
    settings.put("value.deserializer", deserializer);
    return settings;
  }

  private List<TopicPartition> topicPartitions(Map<String, Object> settings) {
    try (var consumer = new KafkaConsumer<>(settings)) {
      return consumer.partitionsFor(options.text("topic")).stream()
          .map(info -> new TopicPartition(info.topic(), info.partition()))
          .toList();
    }
  }

  /** Cuts the backlog into batches. */
  private static final class Limit extends PerPartitionConfig {
    private final long messages;

    Limit(long messages) {
      this.messages = messages;
    }

    @Override
    public long maxRatePerPartition(TopicPartition partition) {
      return messages;
    }
  }
}
