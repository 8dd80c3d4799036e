package weir.bench;

import java.util.concurrent.TimeUnit;

/**
 * Ends a pass over numbered records early if it takes too long. The pass then covers the records up
 * to the furthest that any thread has reached, so that its answer can still be checked.
 */
final class Cutoff {
  private final long patienceNanos;
  private long end;
  private long furthest;
  private long started;

  Cutoff(Options options) {
    patienceNanos = TimeUnit.MILLISECONDS.toNanos(options.number("patience", Integer.MAX_VALUE));
    end = options.number("records", 0);
  }

  /** Asks to process the records up to an index, and returns how far the caller may go. */
  synchronized long claim(long until) {
    if (furthest == 0) {
      started = System.nanoTime();
    }
    long granted = Math.min(until, end);
    if (granted > furthest) {
      furthest = granted;
      if (System.nanoTime() - started > patienceNanos) {
        end = granted;
      }
    }
    return granted;
  }

  /** The number of records that the pass covers, as it stands. */
  synchronized long end() {
    return end;
  }
}
