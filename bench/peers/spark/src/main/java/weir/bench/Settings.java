package weir.bench;

import java.nio.file.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.execution.streaming.checkpointing.FileSystemBasedCheckpointFileManager;

/** What both of Spark's streaming engines are configured with. */
final class Settings {
  static SparkConf common(Options options) {
    return new SparkConf()
        .setAppName(options.workload())
        .setMaster("local[" + options.cores() + "]")
        .set("spark.driver.host", "127.0.0.1")
        .set("spark.driver.bindAddress", "127.0.0.1")
        .set("spark.ui.enabled", "false")
        .set("spark.local.dir", Path.of(options.text("work"), "spark").toString())
        .set("spark.hadoop.fs.file.impl", PlainFileSystem.class.getName())
        .set("spark.locality.wait", "0")
        // Nothing crosses a network, so compression and checksums only cost time.
        .set("spark.shuffle.compress", "false")
        .set("spark.shuffle.spill.compress", "false")
        .set("spark.shuffle.checksum.enabled", "false")
        .set("spark.broadcast.compress", "false")
        .set("spark.broadcast.checksum", "false")
        .set("spark.checkpoint.compress", "false")
        .set("spark.shuffle.file.buffer", "1m")
        // Kryo writes a registered class as a number, and no row refers to another.
        .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .set("spark.kryo.referenceTracking", "false")
        .set("spark.kryo.unsafe", options.text("unsafe", "true"))
        .registerKryoClasses(new Class<?>[] {Shop.class, Sales.class});
  }

  static SparkConf structured(Options options) {
    return common(options)
        .set("spark.sql.warehouse.dir", Path.of(options.text("work"), "warehouse").toString())
        .set("spark.sql.shuffle.partitions", String.valueOf(options.partitions()))
        // With so few partitions there is nothing to adapt, only a second planning to pay for.
        .set("spark.sql.adaptive.enabled", "false")
        .set("spark.sql.streaming.noDataMicroBatches.enabled", "false")
        // The default manager bypasses PlainFileSystem and starts processes for every rename.
        .set("spark.sql.streaming.checkpointFileManagerClass", FileSystemBasedCheckpointFileManager.class.getName())
        .set("spark.sql.streaming.checkpoint.fileChecksum.enabled", "false")
        // The clock adds up the reports of all batches.
        .set("spark.sql.streaming.numRecentProgressUpdates", "1000000");
  }

  /** Spark checkpoints once a batch, so a batch should be about a second's work and no more. */
  static int messagesPerBatch(Options options) {
    return options.number("batch", 1_000_000);
  }
}
