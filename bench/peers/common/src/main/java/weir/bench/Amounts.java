package weir.bench;

import java.util.function.BiFunction;

/** The lines "KEY AMOUNT" of the join. */
final class Amounts {
  static <R> R parse(String line, BiFunction<String, Long, R> toRow) {
    int space = line.indexOf(' ');
    return toRow.apply(line.substring(0, space), Long.parseLong(line, space + 1, line.length(), 10));
  }
}
