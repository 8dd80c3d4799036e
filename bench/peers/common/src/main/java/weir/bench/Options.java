package weir.bench;

import java.util.HashMap;
import java.util.Map;

/** The command line: WORKLOAD key=value… */
record Options(String workload, Map<String, String> values) {
  static Options parse(String[] args) {
    if (args.length == 0) {
      throw new IllegalArgumentException("usage: WORKLOAD key=value...");
    }
    var values = new HashMap<String, String>();
    for (int i = 1; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      if (pair.length != 2) {
        throw new IllegalArgumentException("not key=value: " + args[i]);
      }
      values.put(pair[0], pair[1]);
    }
    return new Options(args[0], values);
  }

  String text(String key) {
    if (!values.containsKey(key)) {
      throw new IllegalArgumentException(workload + " needs " + key + "=");
    }
    return values.get(key);
  }

  String text(String key, String fallback) {
    return values.getOrDefault(key, fallback);
  }

  int number(String key) {
    return Integer.parseInt(text(key));
  }

  int number(String key, int fallback) {
    return values.containsKey(key) ? number(key) : fallback;
  }

  int cores() {
    return number("cores", 2);
  }

  /** One partition a core, since each further one repeats the keys of a partial aggregate. */
  int partitions() {
    return number("partitions", cores());
  }

  /** The number of keys at which a long-lived combiner is emptied early. */
  int combinerKeys() {
    return number("combiner", 4_000_000);
  }

  /** Whether to use the engine's own operators in place of the combiners and the hash join. */
  boolean operators() {
    return Boolean.parseBoolean(text("operators", "false"));
  }

  /** The keys with a dot in them, which are settings of the engine's own. */
  Map<String, String> dotted() {
    var settings = new HashMap<>(values);
    settings.keySet().removeIf(key -> !key.contains("."));
    return settings;
  }

  IllegalArgumentException unknownWorkload() {
    return new IllegalArgumentException("unknown workload: " + workload);
  }
}
