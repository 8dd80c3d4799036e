package weir.bench;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.errors.GroupIdNotFoundException;

/** An application's group and topics on the brokers. */
final class Cluster implements AutoCloseable {
  private final Admin admin;
  private final String id;

  Cluster(String brokers, String id) {
    admin = Admin.create(Map.of("bootstrap.servers", brokers));
    this.id = id;
  }

  void awaitMembers(int count, BooleanSupplier giveUp) throws InterruptedException, ExecutionException {
    do {
      Thread.sleep(200);
    } while (!isStableWith(count) && !giveUp.getAsBoolean());
  }

  private boolean isStableWith(int members) throws InterruptedException, ExecutionException {
    try {
      ConsumerGroupDescription group = admin.describeConsumerGroups(List.of(id)).all().get().get(id);
      return group.groupState() == GroupState.STABLE
          && group.members().stream().filter(member -> !member.assignment().topicPartitions().isEmpty()).count() == members;
    } catch (ExecutionException e) {
      if (e.getCause() instanceof GroupIdNotFoundException) {
        return false;
      }
      throw e;
    }
  }

  /** Deletes the application's own topics, which the broker would otherwise compact during later passes. */
  @Override
  public void close() throws InterruptedException, ExecutionException {
    try (admin) {
      List<String> own = admin.listTopics().names().get().stream().filter(topic -> topic.startsWith(id)).toList();
      admin.deleteTopics(own).all().get();
    }
  }
}
