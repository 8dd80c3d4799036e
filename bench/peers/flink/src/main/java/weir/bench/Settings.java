package weir.bench;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** How Flink is configured. */
final class Settings {
  static StreamExecutionEnvironment plain(Options options, Pass pass) {
    return environment(options, common(options, pass));
  }

  static StreamExecutionEnvironment checkpointed(Options options, Pass pass) {
    Configuration config = common(options, pass);
    config.setString("execution.checkpointing.interval", "1 s");
    config.setString("execution.checkpointing.mode", "EXACTLY_ONCE");
    config.setString("execution.checkpointing.dir", pass.folder.toUri().toString());
    // Objects on the heap: the fastest backend for state that fits.
    config.setString("state.backend.type", "hashmap");
    return environment(options, config);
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
