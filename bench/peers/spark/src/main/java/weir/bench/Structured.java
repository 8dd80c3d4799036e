package weir.bench;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.current_timestamp;
import static org.apache.spark.sql.functions.sum;
import static org.apache.spark.sql.functions.unix_millis;
import static org.apache.spark.sql.functions.window;

import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.api.java.function.ForeachPartitionFunction;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.DataStreamReader;
import scala.Tuple2;
import scala.Tuple4;

/** The workloads on Spark's Structured Streaming. */
public record Structured(Options options, SparkSession spark) {
  private static final Encoder<Tuple2<String, Long>> COUNT = Encoders.tuple(Encoders.STRING(), Encoders.LONG());
  private static final Encoder<Tuple4<String, String, Long, Long>> SALES =
      Encoders.tuple(Encoders.STRING(), Encoders.STRING(), Encoders.LONG(), Encoders.LONG());

  public static void main(String[] args) {
    Harness.launch(args, options -> {
      var jobs = new Structured(options, SparkSession.builder().config(Settings.structured(options)).getOrCreate());
      Harness.repeat(options, switch (options.workload()) {
        case "words" -> jobs::words;
        case "counts" -> jobs::counts;
        case "orders" -> jobs::orders;
        default -> throw options.unknownWorkload();
      });
    });
  }

  private Result words(Pass pass) throws Exception {
    // Summed inside the batch, the counts need no state store.
    var query = Query.run(pass, combineWords(fileLines()),
        batch -> sumCounts(batch).as(COUNT).foreachPartition((ForeachPartitionFunction<Tuple2<String, Long>>) Pairs::deliver));
    return Result.ofWords(query.secondsWithoutLog(), pass.digest());
  }

  private Result counts(Pass pass) throws Exception {
    Dataset<Row> totals = sumCounts(combineWords(messages().select(col("value").cast("string")).as(Encoders.STRING())));
    var query = Query.runEach(pass, totals, row -> Pass.current().update(row.getString(0), row.getLong(1)));
    return Result.ofWords(query.seconds(), pass.digest());
  }

  private Result orders(Pass pass) throws Exception {
    Dataset<Row> sales = combineOrders(messages().as(Encoders.BINARY()))
        .withColumn("time", current_timestamp())
        .withWatermark("time", "0 seconds") // Drops the state of closed windows.
        .groupBy(window(col("time"), "1 second"), col("shop"), col("region"))
        .agg(sum("cents").as("cents"), sum("items").as("items"))
        .select(unix_millis(col("window.start")), col("shop"), col("region"), col("cents").plus(col("items")));
    var query = Query.runEach(pass, sales, row ->
        Pass.current().update(row.getLong(0), new Shop(row.getString(1), row.getString(2)).label(), row.getLong(3)));
    return new Result(query.seconds(), options.number("messages"), pass.digest());
  }

  /** Stands in for explode(split(…)), which would make a row of every word. */
  private static Dataset<Row> combineWords(Dataset<String> lines) {
    MapPartitionsFunction<String, Tuple2<String, Long>> combine = part -> new WordCounter().combine(part, Tuple2::new);
    return lines.mapPartitions(combine, COUNT).toDF("word", "count");
  }

  /** Stands in for from_json, which would make a row of every order. */
  private static Dataset<Row> combineOrders(Dataset<byte[]> orders) {
    MapPartitionsFunction<byte[], Tuple4<String, String, Long, Long>> combine = part -> new OrderCombiner()
        .combine(part, (shop, sales) -> new Tuple4<>(shop.name, shop.region, sales.cents, sales.items));
    return orders.mapPartitions(combine, SALES).toDF("shop", "region", "cents", "items");
  }

  private static Dataset<Row> sumCounts(Dataset<Row> counts) {
    return counts.groupBy("word").sum("count");
  }

  /** The whole file as one batch: the source numbers the partitions, and each takes its part. */
  private Dataset<String> fileLines() {
    Slice file = Slice.of(options.text("file"));
    int parts = options.partitions();
    FlatMapFunction<Long, String> read = index -> file.part(index, parts).lines().iterator();
    return spark.readStream().format("rate-micro-batch")
        .option("rowsPerBatch", parts)
        .option("numPartitions", parts)
        .load()
        .select("value").as(Encoders.LONG())
        .flatMap(read, Encoders.STRING());
  }

  private Dataset<Row> messages() {
    DataStreamReader reader = spark.readStream().format("kafka")
        .option("kafka.bootstrap.servers", options.text("brokers"))
        .option("subscribe", options.text("topic"))
        .option("startingOffsets", "earliest")
        .option("maxOffsetsPerTrigger", Settings.messagesPerBatch(options));
    Consumers.tuning(options).forEach((key, value) -> reader.option("kafka." + key, value));
    // A task for each of Kafka's partitions would repeat the keys in as many combiners.
    return reader.load().select("value").coalesce(options.partitions());
  }
}
