package weir.bench;

import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Feeds bids, with the watermarks of forBoundedOutOfOrderness. */
final class BidFeed extends Feed<Bid> {
  private final Slice file;
  private final int watermarks;
  private final long lateness;

  BidFeed(Options options, int bidsBetweenWatermarks) {
    file = new Slice(options.text("file"), 0, Bid.load(options.text("file")).length);
    // Every watermark empties the combiners, but lets windows go. The best rate depends on the query.
    watermarks = 1 + file.size() / options.number("watermark", bidsBetweenWatermarks);
    lateness = options.number("lateness");
  }

  int size() {
    return file.size();
  }

  @Override
  void emitAll() {
    long newest = 0;
    for (int i = 0; i < watermarks; i++) {
      newest = Math.max(newest, emit(share(file.part(i, watermarks))));
      output.emitWatermark(new Watermark(newest - lateness - 1));
    }
    output.emitWatermark(Watermark.MAX_WATERMARK);
  }

  /** Returns the newest time that it emitted. */
  private long emit(Slice slice) {
    Bid[] bids = Bid.load(slice.file());
    var record = new StreamRecord<Bid>(null);
    long newest = 0;
    for (int i = slice.from(); i < slice.to(); i++) {
      newest = Math.max(newest, bids[i].at());
      output.collect(record.replace(bids[i], bids[i].at()));
    }
    return newest;
  }
}
