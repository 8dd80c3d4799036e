package weir.bench;

/** The outcome of one pass. */
record Result(double seconds, long records, Digest digest) {
  /** The result of a word count, whose rows add up to the number of words. */
  static Result ofWords(double seconds, Digest digest) {
    return new Result(seconds, digest.sum(), digest);
  }
}
