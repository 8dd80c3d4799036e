package weir.bench;

import java.util.function.ToLongFunction;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/**
 * One thread's combiner. All of a thread's tasks share a transaction, so emptying the combiner and
 * then asking for a commit keeps rows and offsets together. Streams has no hook ahead of the
 * commits it makes by itself, as in a rebalance; a job that must survive those would need a store
 * here, and be slower.
 */
final class Buffer<I, K, V> {
  private static final long COMMIT_MILLIS = 1000;

  private final Combiner<I, K, V> combiner;
  private final ToLongFunction<V> amount;
  private final int maxKeys;
  private final Progress progress;
  private long messages; // In the combiner.
  private long unreported; // Not yet counted by progress.
  private boolean uncommitted;
  private long nextCommit = Long.MAX_VALUE;

  Buffer(Combiner<I, K, V> combiner, ToLongFunction<V> amount, int maxKeys, Progress progress) {
    this.combiner = combiner;
    this.amount = amount;
    this.maxKeys = maxKeys;
    this.progress = progress;
  }

  void add(I message, ProcessorContext<K, V> context) {
    if (nextCommit == Long.MAX_VALUE) {
      progress.start();
      nextCommit = System.currentTimeMillis() + COMMIT_MILLIS;
    }
    combiner.add(message);
    messages++;
    unreported++;
    uncommitted = true;
    if (combiner.size() >= maxKeys) {
      flush(context);
    }
  }

  /** Commits every second, and at once when the end of the backlog would otherwise wait for that. */
  void tick(long now, ProcessorContext<K, V> context) {
    progress.read(unreported);
    unreported = 0;
    if (now >= nextCommit || (uncommitted && progress.allRead()) || progress.allArrived()) {
      flush(context);
      context.commit();
      uncommitted = false;
      nextCommit = now + COMMIT_MILLIS;
    }
  }

  /** Stamps the rows with the wall clock, which makes the windows those of processing time. */
  private void flush(ProcessorContext<K, V> context) {
    long now = System.currentTimeMillis();
    combiner.drain((key, value) -> {
      progress.sent(amount.applyAsLong(value));
      context.forward(new Record<>(key, value, now));
    });
    progress.flushed(messages);
    messages = 0;
  }
}
