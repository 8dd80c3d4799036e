package weir.bench;

import java.util.TreeMap;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Joins the rows of each batch. A window join would do the same with a list and a timer for every key. */
final class Joining extends AbstractStreamOperator<Tuple2<String, Long>>
    implements OneInputStreamOperator<Tuple2<String, Long>, Tuple2<String, Long>> {
  private final TreeMap<Long, HashJoin> openBatches = new TreeMap<>();

  @Override
  public void processElement(StreamRecord<Tuple2<String, Long>> record) {
    Tuple2<String, Long> row = record.getValue();
    openBatches.computeIfAbsent(record.getTimestamp(), batch -> new HashJoin()).add(row.f0, row.f1, this::emit);
  }

  @Override
  public void processWatermark(Watermark watermark) throws Exception {
    openBatches.headMap(watermark.getTimestamp(), true).clear();
    super.processWatermark(watermark);
  }

  private void emit(String key, long sum) {
    output.collect(new StreamRecord<>(Tuple2.of(key, sum)));
  }
}
