package weir.bench;

import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.util.ManualClock;

/** The workloads on Spark's DStream API. */
public final class DStream {
  public static void main(String[] args) {
    Harness.launch(args, DStream::run);
  }

  private static void run(Options options) throws Exception {
    SparkConf conf = Settings.common(options);
    if (options.workload().equals("latency")) {
      new DStreamLatency(options, new JavaSparkContext(conf)).run();
      return;
    }
    // With simulated time, a batch starts as soon as the one before it has ended.
    var spark = new JavaSparkContext(conf.set("spark.streaming.clock", ManualClock.class.getName()));
    var files = new DStreamFiles(options, spark);
    var kafka = new DStreamKafka(options, spark);
    Harness.repeat(options, switch (options.workload()) {
      case "words" -> files::words;
      case "hot" -> files::hot;
      case "join" -> files::join;
      case "counts" -> kafka::counts;
      case "orders" -> kafka::orders;
      default -> throw options.unknownWorkload();
    });
  }
}
