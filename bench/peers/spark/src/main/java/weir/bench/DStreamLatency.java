package weir.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.streaming.Durations;
import org.apache.spark.streaming.scheduler.BatchInfo;

/** A word count on the real clock, which reports how long after each tick its results were complete. */
record DStreamLatency(Options options, JavaSparkContext spark) {
  void run() throws IOException, InterruptedException {
    List<Slice> input = input();
    try (var batches = new Batches(spark, Durations.milliseconds(options.number("interval")))) {
      Pass.begin(options);
      Pairs.sink(Pairs.countWords(batches.lines(input, options.partitions()), options));
      batches.context.start();
      var latencies = new ArrayList<Long>();
      while (latencies.size() < input.size()) {
        BatchInfo batch = batches.next();
        latencies.add((Long) batch.processingEndTime().get() - batch.batchTime().milliseconds());
      }
      System.out.println("{\"latencies_ms\":" + latencies.subList(input.size() / 5, input.size()) + "}");
    }
  }

  /** Each tick's lines, going round the file. */
  private List<Slice> input() {
    Slice file = Slice.of(options.text("file"));
    double wordsPerTick = Double.parseDouble(options.text("rate")) * options.number("interval") / 1e3;
    int lines = (int) Math.max(1, Math.round(wordsPerTick / wordsPerLine(file)));
    if (lines > file.size()) {
      throw new IllegalArgumentException("the file is shorter than one tick's input");
    }
    return IntStream.range(0, options.number("ticks"))
        .map(tick -> tick % (file.size() / lines) * lines)
        .mapToObj(from -> new Slice(file.file(), from, from + lines))
        .toList();
  }

  private static double wordsPerLine(Slice file) {
    return file.lines().stream().mapToInt(line -> line.split(" ").length).average().orElseThrow();
  }
}
