package testserver

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	kafkaVariable = "WEIR_TEST_KAFKA"
	// patience is the longest wait for a broker.
	patience = 90 * time.Second
)

// Kafka returns the host:port addresses of a cluster's brokers.
func Kafka(t testing.TB) []string {
	t.Helper()
	if brokers := external(t, kafkaVariable); brokers != "" {
		return strings.Split(brokers, ",")
	}
	return FakeKafka(t).ListenAddrs()
}

// FakeKafka starts an embedded cluster of three brokers whatever the
// environment says, for tests that move leaders or forge replies.
func FakeKafka(t testing.TB, opts ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append(opts, kfake.GroupMinSessionTimeout(time.Second))...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// KafkaClient returns an independent client that closes with the test. It
// produces each record to the partition that the record names.
func KafkaClient(t testing.TB, brokers []string, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{
		kgo.SeedBrokers(brokers...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(50 * time.Millisecond),
	}
	client, err := kgo.NewClient(append(defaults, opts...)...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// Topic creates a uniquely named topic that lasts as long as the test.
func Topic(t testing.TB, brokers []string, partitions int) string {
	t.Helper()
	topic := Name()
	CreateTopic(t, brokers, topic, partitions, nil)
	return topic
}

// CreateTopic creates a topic with the given topic-level settings, and waits
// until its partitions are served.
func CreateTopic(t testing.TB, brokers []string, topic string, partitions int, settings map[string]string) {
	t.Helper()
	spec := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: int32(partitions), ReplicationFactor: -1}
	for name, value := range settings {
		spec.Configs = append(spec.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = append(req.Topics, spec)
	resp, err := req.RequestWith(t.Context(), KafkaClient(t, brokers))
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	DeleteAfter(t, brokers, topic)
	AwaitPartitions(t, brokers, topic, partitions)
}

// DeleteAfter deletes a topic, if it still exists when the test ends, from a
// cluster that outlives the test.
func DeleteAfter(t testing.TB, brokers []string, topic string) {
	if os.Getenv(kafkaVariable) == strings.Join(brokers, ",") {
		t.Cleanup(func() { _ = deleteTopic(KafkaClient(t, brokers), topic) })
	}
}

// AwaitPartitions waits until the first n partitions of topic have leaders
// that answer. A real broker acknowledges a change before it has applied it.
func AwaitPartitions(t testing.TB, brokers []string, topic string, n int) {
	t.Helper()
	client := KafkaClient(t, brokers)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := endOffsets(t.Context(), client, topic, n, readCommitted)
		assert.NoError(c, err)
	}, patience, 10*time.Millisecond)
}

// AwaitStable waits until every transaction before offset has ended in
// partition 0 of topic. A real broker writes markers after it acknowledges.
func AwaitStable(t testing.TB, brokers []string, topic string, offset int64) {
	t.Helper()
	client := KafkaClient(t, brokers)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		offsets, err := endOffsets(t.Context(), client, topic, 1, readCommitted)
		require.NoError(c, err)
		assert.GreaterOrEqual(c, offsets[0], offset)
	}, patience, 10*time.Millisecond)
}

const readUncommitted, readCommitted = 0, 1

func endOffsets(ctx context.Context, client *kgo.Client, topic string, n int, isolation int8) ([]int64, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = isolation
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for i := range int32(n) {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: i, CurrentLeaderEpoch: -1, Timestamp: -1})
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, n)
	for _, p := range resp.Topics[0].Partitions {
		if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
			return nil, err
		}
		offsets[p.Partition] = p.Offset
	}
	return offsets, nil
}

// DeleteTopic deletes a topic.
func DeleteTopic(t testing.TB, brokers []string, topic string) {
	t.Helper()
	require.NoError(t, deleteTopic(KafkaClient(t, brokers), topic))
}

func deleteTopic(client *kgo.Client, topic string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.TopicNames = []string{topic}
	req.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// Produce appends values to one partition and waits until they are stored.
func Produce(t testing.TB, brokers []string, topic string, partition int, values ...string) {
	t.Helper()
	ProduceWith(t, KafkaClient(t, brokers), topic, partition, values...)
}

// ProduceWith is [Produce] through a client of the caller's.
func ProduceWith(t testing.TB, client *kgo.Client, topic string, partition int, values ...string) {
	t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)}
	}
	ProduceRecords(t, client, records...)
}

// ProduceRecords is [ProduceWith] for whole records.
func ProduceRecords(t testing.TB, client *kgo.Client, records ...*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, client.ProduceSync(ctx, records...).FirstErr())
}

// Consume waits for the open transactions in a topic of n partitions to end, and
// returns its committed records, those of each partition in order.
func Consume(t testing.TB, brokers []string, topic string, n int) (records []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	client := KafkaClient(t, brokers, kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	var ends []int64
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		ends, err = endOffsets(ctx, client, topic, n, readUncommitted)
		assert.NoError(c, err)
	}, patience, 10*time.Millisecond)

	for slices.Max(ends) > 0 {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if r.Offset+1 >= ends[r.Partition] {
				ends[r.Partition] = 0
			}
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
		}
	}
	return records
}
