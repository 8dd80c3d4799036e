package weir.bench;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;

/** The workloads on Flink's DataStream API. Each pass is a job on a local cluster of its own. */
public final class Flink {
  /** Tuples have Flink's fastest serializer. */
  static final TypeInformation<Tuple2<String, Long>> ROW = Types.TUPLE(Types.STRING, Types.LONG);

  public static void main(String[] args) {
    Harness.launch(args, options -> {
      var files = new FileJobs(options);
      var kafka = new KafkaJobs(options);
      var large = new LargeJobs(options);
      Harness.repeat(options, switch (options.workload()) {
        case "words" -> files::words;
        case "join" -> files::join;
        case "hot-items" -> new Nexmark(options, 100_000, HotItems::query);
        case "sessions" -> new Nexmark(options, 1_000_000, Sessions::query);
        case "counts" -> kafka::counts;
        case "orders" -> kafka::orders;
        case "large-counts" -> large::counts;
        case "large-dedupe" -> large::dedupe;
        default -> throw options.unknownWorkload();
      });
    });
  }
}
