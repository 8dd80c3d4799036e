package kafkawire

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/testing/testserver"
)

func newTestClient(t *testing.T, brokers []string) *Client {
	client := NewClient(Cluster{Brokers: brokers, Timeout: 30 * time.Second})
	t.Cleanup(client.Close)
	return client
}

func layoutFor(t *testing.T, client *Client, topics ...string) Layout {
	layout, err := client.Layout(t.Context(), topics)
	require.NoError(t, err)
	return layout
}

// readsATopic also guards RawExchanger, which kafka-go means only for SASL.
func readsATopic(t *testing.T, brokers []string) Route {
	topic := testserver.Topic(t, brokers, 2)
	testserver.Produce(t, brokers, topic, 1, "a", "b", "c")
	client, p := newTestClient(t, brokers), Partition{topic, 1}
	layout := layoutFor(t, client, topic)

	bounds, err := client.Bounds(t.Context(), layout)
	require.NoError(t, err)
	assert.Equal(t, map[Partition]Bounds{{topic, 0}: {}, p: {0, 3, 3}}, bounds)

	fetched, err := client.Fetch(t.Context(), layout[p].Leader, []Want{{p, layout[p], 1, 0}})
	require.NoError(t, err)
	require.NoError(t, fetched[p].Err)
	records, next, err := decodeAll(t, fetched[p], 1, math.MaxInt64)
	require.NoError(t, err)
	require.Len(t, records, 2)
	assert.Equal(t, "b", string(records[0].Value))
	assert.EqualValues(t, 3, next)
	return layout[p]
}

func TestClientReadsATopic(t *testing.T) {
	assert.Len(t, readsATopic(t, testserver.Kafka(t)).TopicID.String(), 22)
}

func TestClientReadsFromABrokerWithoutTopicIDs(t *testing.T) {
	cluster := testserver.FakeKafka(t, kfake.MaxVersions(kversion.V2_4_0()))
	assert.Empty(t, readsATopic(t, cluster.ListenAddrs()).TopicID.String())
}

func TestABrokerThatIsTooOldIsNotRetried(t *testing.T) {
	old := kversion.Stable()
	old.SetMaxKeyVersion(kmsg.Metadata.Int16(), 3)
	cluster := testserver.FakeKafka(t, kfake.NumBrokers(1), kfake.MaxVersions(old))

	_, err := newTestClient(t, cluster.ListenAddrs()).Layout(t.Context(), []string{"words"})
	assert.ErrorContains(t, err, "it speaks Metadata versions 0 to 3 and Weir speaks 4 to 12")
	assert.False(t, Transient(err))
}

func TestAFetchMayInterleaveTopics(t *testing.T) {
	brokers := testserver.Kafka(t)
	a, b := testserver.Topic(t, brokers, 8), testserver.Topic(t, brokers, 8)
	client, producer := newTestClient(t, brokers), testserver.KafkaClient(t, brokers)
	layout := layoutFor(t, client, a, b)

	led := map[string][]Want{}
	for i := range int32(8) {
		for _, p := range []Partition{{a, i}, {b, i}} {
			testserver.ProduceWith(t, producer, p.Topic, int(i), p.String())
			led[layout[p].Leader] = append(led[layout[p].Leader], Want{p, layout[p], 0, 0})
		}
	}
	for leader, wants := range led {
		fetched, err := client.Fetch(t.Context(), leader, wants)
		require.NoError(t, err)
		for _, want := range wants {
			records, _, err := decodeAll(t, fetched[want.Partition], 0, 1)
			require.NoError(t, err)
			require.Len(t, records, 1)
			assert.Equal(t, want.Partition.String(), string(records[0].Value))
		}
	}
}

func TestAFetchNeverReadsATopicWithAnotherID(t *testing.T) {
	brokers := testserver.Kafka(t)
	p, client := Partition{testserver.Topic(t, brokers, 1), 0}, newTestClient(t, brokers)
	stale := layoutFor(t, client, p.Topic)[p]
	testserver.DeleteTopic(t, brokers, p.Topic)
	testserver.CreateTopic(t, brokers, p.Topic, 1, nil)
	testserver.Produce(t, brokers, p.Topic, 0, "new")

	fetched, err := client.Fetch(t.Context(), stale.Leader, []Want{{p, stale, 0, 0}})
	require.NoError(t, err)
	assert.True(t, Transient(fetched[p].Err), "got %v", fetched[p].Err)
	assert.Empty(t, fetched[p].batches)
}

func TestPartitionNames(t *testing.T) {
	p, err := ParsePartition(testPartition.String())
	require.NoError(t, err)
	assert.Equal(t, testPartition, p)
	assert.Equal(t, "words/3", p.String())

	for _, name := range []string{"", "words", "words/", "words/-1", "logs/today.txt"} {
		_, err := ParsePartition(name)
		assert.Error(t, err, name)
	}
}
