package kafka_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
)

func TestLatestIsResolvedOnce(t *testing.T) {
	f := newFixture(t, 2)
	f.config.Start = kafka.Latest()
	f.produce(0, "old")
	end := f.begin("committed later")
	assert.Empty(t, f.values())

	end(kgo.TryCommit)
	testserver.AwaitStable(t, f.brokers, f.topic, 3)
	f.produce(1, "new")
	assert.ElementsMatch(t, []string{"committed later", "new"}, f.values())
}

func TestLatestAppliesToATopicAddedToTheConfig(t *testing.T) {
	f := newFixture(t, 1)
	f.config.Start = kafka.Latest()
	f.values()
	other := testserver.Topic(t, f.brokers, 1)
	testserver.Produce(t, f.brokers, other, 0, "old")
	f.produce(0, "new")
	f.config.Topics = append(f.config.Topics, other)
	assert.Equal(t, []string{"new"}, f.values())
}

func TestNoneNeedsACheckpoint(t *testing.T) {
	f := newFixture(t, 1)
	f.config.Start = kafka.None()
	assert.ErrorIs(t, f.failure(), kafka.ErrNoPosition)

	f.config.Start = kafka.Earliest()
	f.values()
	f.produce(0, "a")
	f.config.Start = kafka.None()
	assert.Equal(t, []string{"a"}, f.values())
}

func TestStartingAtATime(t *testing.T) {
	f, at := newFixture(t, 3), time.UnixMilli(time.Now().UnixMilli())
	f.produceRecords(
		&kgo.Record{Value: []byte("before"), Timestamp: at.Add(-time.Millisecond)},
		&kgo.Record{Value: []byte("at"), Timestamp: at},
		&kgo.Record{Value: []byte("all before"), Timestamp: at.Add(-time.Minute), Partition: 1},
	)
	f.config.Start = kafka.At(at)
	assert.Equal(t, []string{"at"}, f.values())
}

func TestStartingAtOffsets(t *testing.T) {
	f := newFixture(t, 2)
	f.produce(0, "a", "b")
	f.produce(1, "c")
	startAt := func(partition int, offset int64) {
		f.config.Start = kafka.Offsets(map[string]map[int]int64{f.topic: {partition: offset}})
	}
	startAt(2, 0)
	assert.ErrorContains(t, f.failure(), "/2 has offset 0 in Config.Start; give only partitions that the source reads")
	startAt(0, 3)
	assert.ErrorContains(t, f.failure(), "the log runs from 0 to 2")
	startAt(0, 1) // The mistakes were not stored.
	assert.ElementsMatch(t, []string{"b", "c"}, f.values())
}

func TestStartingFromAGroup(t *testing.T) {
	f, group := newFixture(t, 2), testserver.Name()
	f.produce(0, "a")
	f.config.Start = kafka.Committed(group)
	assert.ErrorIs(t, f.failure(), kafka.ErrNoPosition)

	earlier := fixtureFor(t, kafka.Config{Brokers: f.brokers, Partitions: map[string][]int{f.topic: {0}}, Group: group})
	require.Equal(t, []string{"a"}, earlier.values())
	f.produce(0, "b")
	f.produce(1, "c")
	assert.ElementsMatch(t, []string{"b", "c"}, f.values())
}
