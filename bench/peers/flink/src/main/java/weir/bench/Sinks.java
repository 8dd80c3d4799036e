package weir.bench;

import java.util.function.ObjLongConsumer;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.java.tuple.Tuple2;

/** The sinks, which stop the clock after their last row and so before the job shuts down. */
final class Sinks {
  /** Takes final rows. */
  static Sink<Tuple2<String, Long>> rows() {
    return context -> {
      var digest = new Digest();
      return new Writer(digest::add, () -> Pass.current().add(digest));
    };
  }

  /** Takes running totals. */
  static Sink<Tuple2<String, Long>> totals() {
    return context -> new Writer(Pass.current()::update, () -> {});
  }

  private record Writer(ObjLongConsumer<String> onRow, Runnable onEnd) implements SinkWriter<Tuple2<String, Long>> {
    @Override
    public void write(Tuple2<String, Long> row, Context context) {
      onRow.accept(row.f0, row.f1);
    }

    @Override
    public void flush(boolean endOfInput) {
      if (endOfInput) {
        Pass.current().stopwatch.stop();
        onEnd.run();
      }
    }

    @Override
    public void close() {}
  }
}
