package weir.bench;

import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/**
 * Makes a block of a key space's records for each number of a sequence. The sequence's place is in
 * every checkpoint, so the job could replay from there.
 */
final class Generating extends RichFlatMapFunction<Long, String> implements CheckpointListener {
  private static final int BLOCK = 1024;

  private final Keyspace space;
  private final int subtasks;
  private final long blocksEach;

  private Generating(Keyspace space, long records, int subtasks) {
    this.space = space;
    this.subtasks = subtasks;
    blocksEach = records / BLOCK / subtasks + 1;
  }

  static DataStream<String> keys(StreamExecutionEnvironment env, Options options) {
    var generating = new Generating(Keyspace.of(options), options.number("records"), env.getParallelism());
    return env.fromSequence(0, generating.blocksEach * generating.subtasks - 1).flatMap(generating, Types.STRING);
  }

  /** Each subtask gets one stretch of the sequence. They take turns at the blocks, to move through the records together. */
  @Override
  public void flatMap(Long number, Collector<String> out) {
    long from = (number % blocksEach * subtasks + number / blocksEach) * BLOCK;
    Pass.current().stopwatch.start();
    long until = Pass.current().cutoff.claim(from + BLOCK);
    for (long index = from; index < until; index++) {
      out.collect(space.key(index));
    }
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    if (getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() == 0) {
      Pass.current().checkpoints.increment();
    }
  }
}
