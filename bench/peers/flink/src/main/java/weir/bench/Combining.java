package weir.bench;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Runs a combiner. It is emptied ahead of every checkpoint barrier, so that it has no state to
 * save and the job stays exactly once.
 */
final class Combining<I, K, V> extends AbstractStreamOperator<Tuple2<K, V>> implements OneInputStreamOperator<I, Tuple2<K, V>> {
  private final Combiner.Factory<I, K, V> factory;
  private final int maxKeys;
  private transient Combiner<I, K, V> combiner;

  private Combining(Combiner.Factory<I, K, V> factory, int maxKeys) {
    this.factory = factory;
    this.maxKeys = maxKeys;
  }

  static <I, K, V> DataStream<Tuple2<K, V>> apply(
      DataStream<I> input, Combiner.Factory<I, K, V> factory, TypeInformation<Tuple2<K, V>> type, int maxKeys) {
    return input.transform("combine", type, new Combining<>(factory, maxKeys));
  }

  @Override
  public void processElement(StreamRecord<I> record) {
    if (combiner == null) {
      Pass.current().stopwatch.start();
      combiner = factory.get();
    }
    combiner.add(record.getValue());
    if (combiner.size() >= maxKeys) {
      flush();
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    flush();
  }

  /** Rows held past a watermark would be late. The end of the input is a watermark too. */
  @Override
  public void processWatermark(Watermark watermark) throws Exception {
    flush();
    super.processWatermark(watermark);
  }

  private void flush() {
    if (combiner != null) {
      var record = new StreamRecord<Tuple2<K, V>>(null);
      combiner.drain((key, value) -> output.collect(record.replace(Tuple2.of(key, value))));
    }
  }
}
