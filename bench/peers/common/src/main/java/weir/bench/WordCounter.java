package weir.bench;

/** Counts the words of lines, without the list and array that String.split would make. */
final class WordCounter extends Counter<String> {
  @Override
  public void add(String line) {
    int start = 0;
    while (start < line.length()) {
      int space = line.indexOf(' ', start);
      int end = space < 0 ? line.length() : space;
      if (end > start) {
        count(line.substring(start, end), 1);
      }
      start = end + 1;
    }
  }
}
