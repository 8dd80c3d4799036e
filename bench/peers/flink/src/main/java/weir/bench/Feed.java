package weir.bench;

import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Emits each subtask's share of records from memory in a plain loop, which is faster than any
 * source. The input only serves to start the loop, by ending.
 */
abstract class Feed<T> extends AbstractStreamOperator<T> implements OneInputStreamOperator<Long, T>, BoundedOneInput {
  abstract void emitAll();

  final DataStream<T> stream(StreamExecutionEnvironment env, TypeInformation<T> type) {
    return env.fromSequence(1, env.getParallelism()).transform("feed", type, this);
  }

  /** This subtask's part of a slice. */
  final Slice share(Slice slice) {
    TaskInfo task = getRuntimeContext().getTaskInfo();
    return slice.part(task.getIndexOfThisSubtask(), task.getNumberOfParallelSubtasks());
  }

  @Override
  public final void processElement(StreamRecord<Long> ignored) {}

  @Override
  public final void processWatermark(Watermark ignored) {}

  @Override
  public final void endInput() {
    Pass.current().stopwatch.start();
    emitAll();
  }
}
