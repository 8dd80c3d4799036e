package weir.bench;

import java.io.Serializable;
import java.util.Comparator;
import java.util.Iterator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.streaming.Durations;
import org.apache.spark.streaming.api.java.JavaDStream;
import org.apache.spark.streaming.api.java.JavaPairDStream;
import scala.Tuple2;

/** The DStream workloads that read files. */
record DStreamFiles(Options options, JavaSparkContext spark) {
  private static final int WINDOW_SLIDES = 60;
  private static final int TOP = 10;

  Result words(Pass pass) throws InterruptedException {
    // The larger the batch, the fewer rows are shuffled; one batch is the limit of that.
    int count = options.number("batches", 1);
    try (var batches = new Batches(spark)) {
      Pairs.sink(Pairs.countWords(lines(batches, "file", count), options));
      return Result.ofWords(batches.run(count), pass.digest());
    }
  }

  Result hot(Pass pass) throws InterruptedException {
    int slides = options.number("slides");
    // Set here and not on the streaming context, it gives RDD checkpoints without those of the job.
    spark.setCheckpointDir(pass.folder.toString());
    try (var batches = new Batches(spark)) {
      countInWindow(lines(batches, "file", slides))
          .foreachRDD(rdd -> Pairs.deliver(rdd.takeOrdered(TOP, new HottestFirst()).iterator()));
      return new Result(batches.run(slides), size("file"), pass.digest());
    }
  }

  Result join(Pass pass) throws InterruptedException {
    int count = options.number("batches");
    try (var batches = new Batches(spark)) {
      JavaPairDStream<String, Long> left = amounts(lines(batches, "left", count));
      JavaPairDStream<String, Long> right = amounts(lines(batches, "right", count));
      var partitioner = new HashPartitioner(options.partitions());
      if (options.operators()) {
        Pairs.sink(left.join(right, partitioner).mapValues(both -> both._1() + both._2()));
      } else {
        // One shuffle of both sides is a stage fewer than join's two.
        left.union(right).foreachRDD(rdd -> rdd.partitionBy(partitioner).foreachPartition(DStreamFiles::match));
      }
      return new Result(batches.run(count), size("left") + size("right"), pass.digest());
    }
  }

  private JavaPairDStream<String, Long> countInWindow(JavaDStream<String> queries) {
    JavaPairDStream<String, Long> pairs = options.operators() ? Pairs.ones(queries) : Pairs.combine(queries, QueryCounter::new);
    JavaPairDStream<String, Long> counts = pairs
        .reduceByKeyAndWindow(Long::sum, (sum, leaving) -> sum - leaving,
            Durations.seconds(WINDOW_SLIDES), Durations.seconds(1), options.partitions(), row -> row._2() > 0);
    // Frequent checkpoints cost writes, and rare ones a long lineage in every task.
    counts.checkpoint(Durations.seconds(options.number("checkpoint", 10)));
    // Objects, not the default of bytes: the next slide reads the whole window again.
    return counts.persist(StorageLevel.fromString(options.text("storage", "MEMORY_ONLY")));
  }

  private static JavaPairDStream<String, Long> amounts(JavaDStream<String> lines) {
    return lines.mapToPair(line -> Amounts.parse(line, Tuple2::new));
  }

  private static void match(Iterator<Tuple2<String, Long>> rows) {
    var join = new HashJoin();
    var digest = new Digest();
    rows.forEachRemaining(row -> join.add(row._1(), row._2(), digest::add));
    Pass.current().add(digest);
  }

  private JavaDStream<String> lines(Batches batches, String key, int count) {
    return batches.lines(Slice.of(options.text(key)), count, options.partitions());
  }

  private long size(String key) {
    return Slice.of(options.text(key)).size();
  }

  private static final class QueryCounter extends Counter<String> {
    @Override
    public void add(String query) {
      count(query, 1);
    }
  }

  private static final class HottestFirst implements Comparator<Tuple2<String, Long>>, Serializable {
    @Override
    public int compare(Tuple2<String, Long> a, Tuple2<String, Long> b) {
      int byCount = Long.compare(b._2(), a._2());
      return byCount != 0 ? byCount : a._1().compareTo(b._1());
    }
  }
}
