package weir.bench;

/** The outcome of one pass. The note is plain words, with nothing that JSON must escape. */
record Result(double seconds, long records, Digest digest, String note) {
  Result(double seconds, long records, Digest digest) {
    this(seconds, records, digest, "");
  }

  /** The result of a word count, whose rows add up to the number of words. */
  static Result ofWords(double seconds, Digest digest) {
    return new Result(seconds, digest.sum(), digest);
  }
}
