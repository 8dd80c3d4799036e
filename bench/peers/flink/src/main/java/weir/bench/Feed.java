package weir.bench;

import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Emits each subtask's share of lines from memory in a plain loop, which is faster than any source.
 * A line's timestamp is the number of its batch, and a watermark follows every batch. The input
 * only serves to start the loop, by ending.
 */
final class Feed extends AbstractStreamOperator<String>
    implements OneInputStreamOperator<Long, String>, BoundedOneInput {
  private final int batches;
  private final Slice[] files;

  Feed(int batches, Slice... files) {
    this.batches = batches;
    this.files = files;
  }

  @Override
  public void processElement(StreamRecord<Long> ignored) {}

  @Override
  public void processWatermark(Watermark ignored) {}

  @Override
  public void endInput() {
    Pass.current().stopwatch.start();
    for (int batch = 0; batch < batches; batch++) {
      for (Slice file : files) {
        emitShare(file.part(batch, batches), batch);
      }
      output.emitWatermark(new Watermark(batch));
    }
  }

  private void emitShare(Slice slice, long batch) {
    TaskInfo task = getRuntimeContext().getTaskInfo();
    var record = new StreamRecord<String>(null, batch);
    for (String line : slice.part(task.getIndexOfThisSubtask(), task.getNumberOfParallelSubtasks()).lines()) {
      output.collect(record.replace(line));
    }
  }
}
