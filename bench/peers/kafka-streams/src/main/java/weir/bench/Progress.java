package weir.bench;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.LongAdder;

/**
 * Finds the end of a pass, since a Streams application has none. Messages are counted as far as the
 * combiners. Beyond those, rows merge, so it is their amounts that are added up.
 */
final class Progress {
  private final long messages;
  private final Stopwatch stopwatch;
  private final CompletableFuture<Void> over = new CompletableFuture<>();
  private final LongAdder messagesRead = new LongAdder();
  private final LongAdder messagesFlushed = new LongAdder();
  private final LongAdder amountSent = new LongAdder();
  private final LongAdder amountArrived = new LongAdder();
  private final LongAdder amountDelivered = new LongAdder();

  Progress(long messages, Stopwatch stopwatch) {
    this.messages = messages;
    this.stopwatch = stopwatch;
  }

  void start() {
    stopwatch.start();
  }

  void read(long count) {
    messagesRead.add(count);
  }

  void flushed(long count) {
    messagesFlushed.add(count);
  }

  void sent(long amount) {
    amountSent.add(amount);
  }

  void arrived(long amount) {
    amountArrived.add(amount);
  }

  void delivered(long amount) {
    amountDelivered.add(amount);
    if (isComplete(amountDelivered)) {
      finish();
    }
  }

  void finish() {
    stopwatch.stop();
    over.complete(null);
  }

  boolean allRead() {
    return messagesRead.sum() >= messages;
  }

  /** Whether every row has crossed the repartition topic, and only the caches hold results back. */
  boolean allArrived() {
    return isComplete(amountArrived);
  }

  private boolean isComplete(LongAdder amount) {
    return messagesFlushed.sum() >= messages && amount.sum() == amountSent.sum();
  }

  void fail(Throwable failure) {
    over.completeExceptionally(failure);
  }

  boolean isOver() {
    return over.isDone();
  }

  void await() throws InterruptedException, ExecutionException {
    over.get();
  }
}
