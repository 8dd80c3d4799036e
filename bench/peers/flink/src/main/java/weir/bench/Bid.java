package weir.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A line "AUCTION BIDDER PRICE MILLISECONDS". */
public record Bid(long auction, long bidder, long price, long at) {
  private static final Map<String, Bid[]> FILES = new ConcurrentHashMap<>();

  /** A file's bids, which are read once and stay in this process. */
  static Bid[] load(String file) {
    return FILES.computeIfAbsent(file, Bid::read);
  }

  private static Bid[] read(String file) {
    try (var lines = Files.lines(Path.of(file))) {
      return lines.map(Bid::parse).toArray(Bid[]::new);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Bid parse(String line) {
    String[] fields = line.split(" ");
    return new Bid(Long.parseLong(fields[0]), Long.parseLong(fields[1]), Long.parseLong(fields[2]), Long.parseLong(fields[3]));
  }
}
