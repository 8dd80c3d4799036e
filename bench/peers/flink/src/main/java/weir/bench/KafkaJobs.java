package weir.bench;

import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/** The workloads that read Kafka, with keyed state and a checkpoint every second. */
record KafkaJobs(Options options) {
  private static final TypeInformation<Tuple2<Shop, Sales>> SALES =
      Types.TUPLE(Types.POJO(Shop.class), Types.POJO(Sales.class));

  Result counts(Pass pass) throws Exception {
    StreamExecutionEnvironment env = Settings.checkpointed(options, pass);
    Combining.apply(messages(env, new SimpleStringSchema()), WordCounter::new, Flink.ROW, options.combinerKeys())
        .keyBy(row -> row.f0, Types.STRING)
        .reduce((total, partial) -> Tuple2.of(total.f0, total.f1 + partial.f1))
        .sinkTo(Sinks.totals());
    env.execute();
    return Result.ofWords(pass.stopwatch.seconds(), pass.digest());
  }

  Result orders(Pass pass) throws Exception {
    StreamExecutionEnvironment env = Settings.checkpointed(options, pass);
    Combining.apply(messages(env, new RawBytes()), OrderCombiner::new, SALES, options.combinerKeys())
        .assignTimestampsAndWatermarks(wallClock())
        .keyBy(row -> row.f0, Types.POJO(Shop.class))
        .window(TumblingEventTimeWindows.of(Duration.ofSeconds(1)))
        .reduce((sum, partial) -> Tuple2.of(sum.f0, sum.f1.plus(partial.f1)))
        .map(row -> Tuple2.of(row.f0.label(), row.f1.total()), Flink.ROW)
        .sinkTo(Sinks.rows());
    env.execute();
    return new Result(pass.stopwatch.seconds(), options.number("messages"), pass.digest());
  }

  /** Processing time as event time, so that the end of the input closes the last window at once. */
  private static <T> WatermarkStrategy<T> wallClock() {
    return WatermarkStrategy.<T>forMonotonousTimestamps()
        .withTimestampAssigner((row, previous) -> System.currentTimeMillis());
  }

  /** The backlog as a bounded source, whose end flushes the combiners without a wait for a checkpoint. */
  private <T> DataStream<T> messages(StreamExecutionEnvironment env, DeserializationSchema<T> schema) {
    KafkaSourceBuilder<T> source = KafkaSource.<T>builder()
        .setBootstrapServers(options.text("brokers"))
        .setTopics(options.text("topic"))
        .setStartingOffsets(OffsetsInitializer.earliest())
        .setBounded(OffsetsInitializer.latest())
        .setValueOnlyDeserializer(schema)
        // The offsets are in the checkpoint; a copy in Kafka is only for monitoring.
        .setProperty("commit.offsets.on.checkpoint", "false")
        .setProperty("register.consumer.metrics", "false");
    Consumers.tuning(options).forEach(source::setProperty);
    return env.fromSource(source.build(), WatermarkStrategy.noWatermarks(), "kafka");
  }

  private static final class RawBytes extends AbstractDeserializationSchema<byte[]> {
    @Override
    public byte[] deserialize(byte[] message) {
      return message;
    }
  }
}
