package weir.bench;

import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Feeds lines. A line's timestamp is the number of its batch, and a watermark follows every batch. */
final class LineFeed extends Feed<String> {
  private final int batches;
  private final Slice[] files;

  LineFeed(int batches, Slice... files) {
    this.batches = batches;
    this.files = files;
  }

  @Override
  void emitAll() {
    for (int batch = 0; batch < batches; batch++) {
      for (Slice file : files) {
        emit(share(file.part(batch, batches)), batch);
      }
      output.emitWatermark(new Watermark(batch));
    }
  }

  private void emit(Slice slice, long batch) {
    var record = new StreamRecord<String>(null, batch);
    for (String line : slice.lines()) {
      output.collect(record.replace(line));
    }
  }
}
