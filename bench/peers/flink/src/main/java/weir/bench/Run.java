package weir.bench;

/** Some bids of one session: the times of the first and the last, and how many there are. */
public final class Run {
  static final long GAP_MILLIS = 10_000;

  public long first;
  public long last;
  public long bids;

  /** For Flink's serializer. */
  public Run() {}

  Run(long at) {
    add(at, at, 1);
  }

  boolean reaches(long at) {
    return first - GAP_MILLIS < at && at < last + GAP_MILLIS;
  }

  void add(long from, long to, long count) {
    first = bids == 0 ? from : Math.min(first, from);
    last = Math.max(last, to);
    bids += count;
  }

  Run plus(Run other) {
    add(other.first, other.last, other.bids);
    return this;
  }
}
