package weir.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/**
 * One pass over the input, and what its sinks have received. The engines copy their functions by
 * serialization but run them in this process, so sinks find the pass through {@link #current}.
 */
final class Pass {
  private record Slot(long window, String key) {}

  private static volatile Pass current;

  final Stopwatch stopwatch = new Stopwatch();
  /** An empty folder for checkpoints and state. */
  final Path folder;
  /** Where the pass ends, and how many checkpoints it has completed. Only large state uses these. */
  final Cutoff cutoff;
  final LongAdder checkpoints = new LongAdder();

  private final Digest rows = new Digest();
  private final Map<Slot, Long> totals = new ConcurrentHashMap<>();

  private Pass(Path folder, Cutoff cutoff) {
    this.folder = folder;
    this.cutoff = cutoff;
  }

  static Pass begin(Options options) throws IOException {
    current = new Pass(Files.createTempDirectory(Path.of(options.text("work")), "pass").toAbsolutePath(), new Cutoff(options));
    return current;
  }

  static Pass current() {
    return current;
  }

  /** Receives final rows, which a sink has added up on its own thread. */
  synchronized void add(Digest part) {
    rows.merge(part);
  }

  /** Receives one final row. */
  synchronized void add(String key, long n) {
    rows.add(key, n);
  }

  /** Receives a key's running total. */
  void update(String key, long total) {
    update(0, key, total);
  }

  /** Receives a key's running total within a window, and returns by how much it grew. */
  long update(long window, String key, long total) {
    Long before = totals.put(new Slot(window, key), total);
    return before == null ? total : total - before;
  }

  /** The digest of the final rows and of each running total's last value. */
  synchronized Digest digest() {
    var all = new Digest();
    all.merge(rows);
    totals.forEach((slot, total) -> all.add(slot.key(), total));
    return all;
  }
}
