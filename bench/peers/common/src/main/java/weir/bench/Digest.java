package weir.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

/** The sum of fnv1a64(key) * n over result rows, by which the contestants' answers are compared. */
final class Digest {
  private static final long FNV_OFFSET = 0xcbf29ce484222325L;
  private static final long FNV_PRIME = 0x100000001b3L;

  private long value;
  private long sum;

  void add(String key, long n) {
    long hash = FNV_OFFSET;
    for (byte b : key.getBytes(UTF_8)) {
      hash = (hash ^ (b & 0xff)) * FNV_PRIME;
    }
    value += hash * n;
    sum += n;
  }

  void merge(Digest other) {
    value += other.value;
    sum += other.sum;
  }

  long value() {
    return value;
  }

  /** The sum of every row's n. */
  long sum() {
    return sum;
  }
}
