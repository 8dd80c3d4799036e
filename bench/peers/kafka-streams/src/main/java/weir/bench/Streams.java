package weir.bench;

import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.state.Stores;

/** The workloads on Kafka Streams. The stores of those here are in memory, behind a cache and backed by changelogs. */
public record Streams(Options options) {
  private static final Duration WINDOW = Duration.ofSeconds(1);
  // The threads' rows for a window reach the repartition topic at different times.
  private static final Duration GRACE = Duration.ofSeconds(10);

  public static void main(String[] args) {
    Harness.launch(args, options -> {
      var jobs = new Streams(options);
      var large = new LargeJobs(options);
      Harness.repeat(options, switch (options.workload()) {
        case "counts" -> jobs::counts;
        case "orders" -> jobs::orders;
        case "large-counts" -> large::counts;
        case "large-dedupe" -> large::dedupe;
        default -> throw options.unknownWorkload();
      });
    });
  }

  private Result counts(Pass pass) throws Exception {
    var app = new Application(options, pass);
    app.partials(Serdes.String(), WordCounter::new, Serdes.String(), Serdes.Long(), count -> count)
        .reduce(Long::sum, Materialized.as(Stores.inMemoryKeyValueStore("totals")))
        .toStream()
        .foreach((word, total) -> app.deliver(0, word, total));
    return Result.ofWords(app.run(), pass.digest());
  }

  private Result orders(Pass pass) throws Exception {
    var app = new Application(options, pass);
    app.partials(Serdes.ByteArray(), OrderCombiner::new, OrderSerdes.SHOP, OrderSerdes.SALES, Sales::total)
        .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, GRACE))
        .reduce(Sales::plus, Materialized.as(Stores.inMemoryWindowStore("sales", WINDOW.plus(GRACE), WINDOW, false)))
        .toStream()
        .foreach((shop, sales) -> app.deliver(shop.window().start(), shop.key().label(), sales.total()));
    return new Result(app.run(), options.number("messages"), pass.digest());
  }
}
