package weir.bench;

import java.util.Arrays;
import java.util.Iterator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.streaming.api.java.JavaDStream;
import org.apache.spark.streaming.api.java.JavaPairDStream;
import scala.Tuple2;

/** The steps that the DStream workloads share. */
final class Pairs {
  /** Aggregates each partition, which a combiner does faster than Spark's map of boxed tuples. */
  static <I, K, V> JavaPairDStream<K, V> combine(JavaDStream<I> input, Combiner.Factory<I, K, V> combiner) {
    return input.mapPartitionsToPair(partition -> combiner.get().combine(partition, Tuple2::new));
  }

  /** reduceByKey without its map-side step, which a combiner has done already. */
  static <K, V> JavaPairDStream<K, V> merge(JavaPairDStream<K, V> partials, Function2<V, V, V> sum, int partitions) {
    return partials.combineByKey(value -> value, sum, sum, new HashPartitioner(partitions), false);
  }

  static JavaPairDStream<String, Long> countWords(JavaDStream<String> lines, Options options) {
    if (options.operators()) {
      return ones(lines.flatMap(line -> Arrays.asList(line.split(" ")).iterator())).reduceByKey(Long::sum, options.partitions());
    }
    return merge(combine(lines, WordCounter::new), Long::sum, options.partitions());
  }

  static JavaPairDStream<String, Long> ones(JavaDStream<String> keys) {
    return keys.mapToPair(key -> new Tuple2<>(key, 1L));
  }

  /** Delivers rows to a sink in each task, which spares Spark collecting them in the driver. */
  static void sink(JavaPairDStream<String, Long> rows) {
    rows.foreachRDD(rdd -> rdd.foreachPartition(Pairs::deliver));
  }

  static void deliver(Iterator<Tuple2<String, Long>> rows) {
    var digest = new Digest();
    rows.forEachRemaining(row -> digest.add(row._1(), row._2()));
    Pass.current().add(digest);
  }
}
