package weir.bench;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The lines [from, to) of a file. The file is read and decoded once, off the clock, and stays in
 * this process, so handing a slice to a task copies no data.
 */
record Slice(String file, int from, int to) implements Serializable {
  private static final Map<String, List<String>> FILES = new ConcurrentHashMap<>();

  static Slice of(String file) {
    return new Slice(file, 0, FILES.computeIfAbsent(file, Slice::read).size());
  }

  private static List<String> read(String file) {
    try {
      return Files.readAllLines(Path.of(file));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  int size() {
    return to - from;
  }

  List<String> lines() {
    return FILES.get(file).subList(from, to);
  }

  /** One of a number of equal parts. */
  Slice part(long index, int parts) {
    return new Slice(file, from + (int) (size() * index / parts), from + (int) (size() * (index + 1) / parts));
  }
}
