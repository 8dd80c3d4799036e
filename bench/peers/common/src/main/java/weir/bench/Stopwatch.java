package weir.bench;

import java.util.concurrent.atomic.LongAccumulator;

/** Measures from the earliest start to the latest stop, on whichever threads they happen. */
final class Stopwatch {
  private final LongAccumulator started = new LongAccumulator(Math::min, Long.MAX_VALUE);
  private final LongAccumulator stopped = new LongAccumulator(Math::max, Long.MIN_VALUE);

  void start() {
    started.accumulate(System.nanoTime());
  }

  void stop() {
    stopped.accumulate(System.nanoTime());
  }

  double seconds() {
    if (stopped.get() < started.get()) {
      throw new IllegalStateException("the pass saw no input");
    }
    return (stopped.get() - started.get()) / 1e9;
  }
}
