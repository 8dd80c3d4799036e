package weir.bench;

import java.time.Duration;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/** Feeds one partition's messages to the buffer of the thread that runs it. */
final class Combining<I, K, V> implements Processor<byte[], I, K, V> {
  private static final Duration TICK = Duration.ofMillis(5);

  private final ThreadLocal<Buffer<I, K, V>> buffers;
  private ProcessorContext<K, V> context;

  Combining(ThreadLocal<Buffer<I, K, V>> buffers) {
    this.buffers = buffers;
  }

  @Override
  public void init(ProcessorContext<K, V> context) {
    this.context = context;
    context.schedule(TICK, PunctuationType.WALL_CLOCK_TIME, now -> buffers.get().tick(now, context));
  }

  @Override
  public void process(Record<byte[], I> message) {
    buffers.get().add(message.value(), context);
  }
}
