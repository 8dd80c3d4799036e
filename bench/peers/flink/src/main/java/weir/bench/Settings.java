package weir.bench;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** How Flink is configured. */
final class Settings {
  static StreamExecutionEnvironment plain(Options options, Pass pass) {
    return environment(options, common(options, pass));
  }

  static StreamExecutionEnvironment checkpointed(Options options, Pass pass) {
    Configuration config = checkpointing(options, pass);
    // Objects on the heap: the fastest backend for state that fits.
    config.setString("state.backend.type", "hashmap");
    return environment(options, config);
  }

  /** Any key with a dot in it is taken for a setting of Flink's, and overrides those here. */
  static StreamExecutionEnvironment onRocksDb(Options options, Pass pass) {
    Configuration config = checkpointing(options, pass);
    config.setString("state.backend.type", "rocksdb");
    config.setString("execution.checkpointing.incremental", "true");
    config.setString("taskmanager.memory.managed.size", options.number("rocksdb") + "mb");
    // A barrier waits behind full buffers, so large ones would make checkpoints late.
    config.setString("taskmanager.memory.segment-size", options.text("buffer", "32kb"));
    config.setString("taskmanager.memory.network.min", "16mb");
    config.setString("taskmanager.memory.network.max", "16mb");
    tuneRocksDb(config);
    options.dotted().forEach(config::setString);
    return environment(options, config);
  }

  private static void tuneRocksDb(Configuration config) {
    String rocks = "state.backend.rocksdb.";
    config.setString(rocks + "use-bloom-filter", "true");
    config.setString(rocks + "options-factory", MemtableFilter.class.getName());
    // Every checkpoint empties the memtables, so most of the memory goes to the cache.
    config.setString(rocks + "memory.write-buffer-ratio", "0.25");
    // Filters and indexes are cut into small blocks, which the cache keeps ahead of data.
    config.setString(rocks + "memory.partitioned-index-filters", "true");
    config.setString(rocks + "memory.high-prio-pool-ratio", "0.5");
    // Each checkpoint adds a small file. A small first level makes those cheap to merge.
    config.setString(rocks + "compaction.level.use-dynamic-size", "true");
    config.setString(rocks + "compaction.level.max-size-level-base", "64mb");
    // The cores are scarcer than the disk, and random keys hardly compress.
    config.setString(rocks + "compression.per.level", "NO_COMPRESSION");
  }

  private static Configuration checkpointing(Options options, Pass pass) {
    Configuration config = common(options, pass);
    config.setString("execution.checkpointing.interval", "1 s");
    config.setString("execution.checkpointing.mode", "EXACTLY_ONCE");
    config.setString("execution.checkpointing.dir", pass.folder.toUri().toString());
    return config;
  }

  private static StreamExecutionEnvironment environment(Options options, Configuration config) {
    return StreamExecutionEnvironment.createLocalEnvironment(options.partitions(), config);
  }

  private static Configuration common(Options options, Pass pass) {
    var config = new Configuration();
    for (String key : new String[] {"jobmanager.bind-host", "jobmanager.rpc.address", "taskmanager.bind-host",
        "taskmanager.host", "rest.bind-address", "rest.address"}) {
      config.setString(key, "127.0.0.1");
    }
    config.setString("io.tmp.dirs", pass.folder.toString());
    // A restart would deliver rows twice, so a failure ends the run.
    config.setString("restart-strategy.type", "none");
    // Chained operators pass rows on without copying them.
    config.setString("pipeline.object-reuse", "true");
    // Fail rather than fall back to Kryo, which is slower than Flink's own serializers.
    config.setString("pipeline.generic-types", "false");
    // Large buffers mean fewer hand-overs between threads.
    config.setString("taskmanager.memory.segment-size", options.text("buffer", "128kb"));
    return config;
  }
}
