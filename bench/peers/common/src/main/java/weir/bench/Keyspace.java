package weir.bench;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Serializable;
import java.time.Duration;
import java.util.Locale;

/** The records of the workloads with large state, exactly as Go's package keyspace makes them. */
record Keyspace(Draw draw, int keys) implements Serializable {
  enum Draw { UNIFORM, ZIPF, IDS }

  /** How long an id is remembered. */
  static final Duration TTL = Duration.ofDays(7);

  private static final byte[] DIGITS = "0123456789abcdef".getBytes(ISO_8859_1);

  static Keyspace of(Options options) {
    return new Keyspace(Draw.valueOf(options.text("draw").toUpperCase(Locale.ROOT)), options.number("keys"));
  }

  /** Whether a key's last total is part of the answer of a count. */
  static boolean sampled(String key) {
    return key.endsWith("00");
  }

  /** The part of an id that goes into the digest. */
  static String tail(String id) {
    return id.substring(id.length() - 8);
  }

  /** The key of the record with an index. */
  String key(long index) {
    return new String(switch (draw) {
      case UNIFORM -> keyText(below(mix(index), keys));
      case ZIPF -> keyText(zipfRank(mix(index)) - 1);
      case IDS -> idText(firstUse(index));
    }, ISO_8859_1);
  }

  private long zipfRank(long random) {
    for (; ; random = mix(random)) {
      long power = 1L << below(random, Integer.SIZE - Integer.numberOfLeadingZeros(keys));
      random = mix(random);
      long rank = power + below(random, power);
      random = mix(random);
      if (rank <= keys && below(random, rank) < power) {
        return rank;
      }
    }
  }

  private static long firstUse(long index) {
    while (index > 0 && below(mix(index), 10) == 0) {
      index = below(mix(mix(index)), index);
    }
    return index;
  }

  private static byte[] keyText(long number) {
    var text = new byte[16];
    putHex(text, 0, 16, mix(~number));
    return text;
  }

  private static byte[] idText(long number) {
    long high = mix(~number);
    long low = mix(high);
    var text = new byte[36];
    text[8] = text[13] = text[18] = text[23] = '-';
    putHex(text, 0, 8, high >>> 32);
    putHex(text, 9, 13, high >>> 16);
    putHex(text, 14, 18, high);
    putHex(text, 19, 23, low >>> 48);
    putHex(text, 24, 36, low);
    return text;
  }

  private static void putHex(byte[] text, int from, int to, long x) {
    for (int i = to - 1; i >= from; i--, x >>>= 4) {
      text[i] = DIGITS[(int) x & 15];
    }
  }

  private static long below(long random, long n) {
    return (random >>> 1) % n;
  }

  private static long mix(long x) {
    x += 0x9e3779b97f4a7c15L;
    x = (x ^ x >>> 30) * 0xbf58476d1ce4e5b9L;
    x = (x ^ x >>> 27) * 0x94d049bb133111ebL;
    return x ^ x >>> 31;
  }
}
