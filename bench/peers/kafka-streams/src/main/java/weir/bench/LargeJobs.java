package weir.bench;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * The workloads whose state is larger than memory, on RocksDB behind a cache and with a changelog.
 * The topic is partitioned by key, and a message's value is the index of its record.
 */
record LargeJobs(Options options) {
  private static final String STORE = "state";

  private interface Step {
    void apply(String key, long now, KeyValueStore<String, Long> store);
  }

  Result counts(Pass pass) throws Exception {
    return run(pass, (key, now, totals) -> {
      Long before = totals.get(key);
      long total = before == null ? 1 : before + 1;
      totals.put(key, total);
      if (Keyspace.sampled(key)) {
        pass.update(key, total);
      }
    });
  }

  /** Keeps each id's time, and never purges. A window store would, but makes each look-up a scan. */
  Result dedupe(Pass pass) throws Exception {
    long ttl = Keyspace.TTL.toMillis();
    return run(pass, (id, now, seen) -> {
      Long first = seen.get(id);
      if (first == null || now - first >= ttl) {
        seen.put(id, now);
        pass.add(Keyspace.tail(id), 1);
      }
    });
  }

  private Result run(Pass pass, Step step) throws Exception {
    var app = new Application(options, pass);
    var processed = new AtomicLong();
    app.builder
        .addStateStore(Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(STORE), Serdes.String(), Serdes.Long()).withCachingEnabled())
        .stream(options.text("topic"), Consumed.with(Serdes.String(), Serdes.Integer()))
        .process(() -> new Stepping(step, pass.cutoff, app.progress, processed), STORE);
    double seconds = app.run(Settings.onRocksDb(options));
    return new Result(seconds, processed.get(), pass.digest(), "from a topic that is partitioned by key");
  }

  /** Applies a step to each record before the cutoff, and ends the pass after the last of them. */
  private static final class Stepping implements Processor<String, Integer, Void, Void> {
    private final Step step;
    private final Cutoff cutoff;
    private final Progress progress;
    private final AtomicLong processed;
    private KeyValueStore<String, Long> store;

    Stepping(Step step, Cutoff cutoff, Progress progress, AtomicLong processed) {
      this.step = step;
      this.cutoff = cutoff;
      this.progress = progress;
      this.processed = processed;
    }

    @Override
    public void init(ProcessorContext<Void, Void> context) {
      store = context.getStateStore(STORE);
    }

    @Override
    public void process(Record<String, Integer> message) {
      if (processed.get() == 0) {
        progress.start();
      }
      if (cutoff.claim(message.value() + 1L) > message.value()) {
        step.apply(message.key(), message.timestamp(), store);
        if (processed.incrementAndGet() == cutoff.end()) {
          progress.finish();
        }
      }
    }
  }
}
