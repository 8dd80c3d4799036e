package weir.bench;

import java.io.Serializable;
import java.util.function.ToLongBiFunction;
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
  interface Timestamp<K, V> extends ToLongBiFunction<K, V>, Serializable {}

  private final Combiner.Factory<I, K, V> factory;
  private final int maxKeys;
  /** Null if rows have no time. */
  private final Timestamp<K, V> timestamp;
  private transient Combiner<I, K, V> combiner;

  private Combining(Combiner.Factory<I, K, V> factory, int maxKeys, Timestamp<K, V> timestamp) {
    this.factory = factory;
    this.maxKeys = maxKeys;
    this.timestamp = timestamp;
  }

  static <I, K, V> DataStream<Tuple2<K, V>> apply(
      DataStream<I> input, Combiner.Factory<I, K, V> factory, TypeInformation<Tuple2<K, V>> type, int maxKeys) {
    return input.transform("combine", type, new Combining<>(factory, maxKeys, null));
  }

  /** Combines from one watermark to the next, into rows that have an event time. */
  static <I, K, V> DataStream<Tuple2<K, V>> timed(
      DataStream<I> input, Combiner.Factory<I, K, V> factory, TypeInformation<Tuple2<K, V>> type, Timestamp<K, V> timestamp) {
    return input.transform("combine", type, new Combining<>(factory, Integer.MAX_VALUE, timestamp));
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
      combiner.drain((key, value) -> {
        if (timestamp != null) {
          record.setTimestamp(timestamp.applyAsLong(key, value));
        }
        output.collect(record.replace(Tuple2.of(key, value)));
      });
    }
  }
}
