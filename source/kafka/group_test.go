package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

func newGroupFixture(t *testing.T) *fixture {
	f := newFixture(t, 1)
	f.config.Group = testserver.Name()
	return f
}

// mirrored returns the group's offset in partition 0, as another client sees it.
func (f *fixture) mirrored(t require.TestingT, client *kgo.Client) int64 {
	req := &kmsg.OffsetFetchRequest{Group: f.config.Group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: f.topic, Partitions: []int32{0}}}}
	resp, err := req.RequestWith(f.Context(), client)
	require.NoError(t, err)
	require.Len(t, resp.Topics, 1)
	return resp.Topics[0].Partitions[0].Offset
}

func TestTheGroupsLagReachesZeroPastMarkers(t *testing.T) {
	f := newGroupFixture(t)
	job, client := f.follow(), f.client()
	f.begin("committed")(kgo.TryCommit)
	f.begin("aborted")(kgo.TryAbort)
	job.expect("committed")
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.EqualValues(c, 4, f.mirrored(c, client)) }, patience, 10*time.Millisecond)
	job.stop()
}

func TestTheGroupIsToldOnlyWhatIsCommittedAndNeverOverrulesTheCheckpoint(t *testing.T) {
	f := newGroupFixture(t)
	f.produce(0, "a")
	f.values()
	assert.EqualValues(t, 1, f.mirrored(t, f.client()))
	f.produce(0, "b")
	f.abandonBatch()
	assert.EqualValues(t, 1, f.mirrored(t, f.client()))

	f.forget()
	assert.Equal(t, []string{"a", "b"}, f.values())
}

func TestAStatelessJobResumesFromItsGroup(t *testing.T) {
	f := newGroupFixture(t)
	f.job.Checkpoint, f.config.Start = nil, kafka.Latest()
	f.produce(0, "old")
	assert.Empty(t, f.values())
	f.produce(0, "a")
	assert.Equal(t, []string{"a"}, f.abandonBatch())
	f.growTo(2)
	f.produce(1, "b")
	assert.ElementsMatch(t, []string{"a", "b"}, f.values())
	assert.Empty(t, f.values())
}

func TestAGroupWithMembersStopsOnlyAJobThatDependsOnIt(t *testing.T) {
	f, joined := newGroupFixture(t), make(chan struct{}, 10)
	f.client(kgo.ConsumerGroup(f.config.Group), kgo.ConsumeTopics(f.topic), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { joined <- struct{}{} }))
	<-joined
	f.produce(0, "a")
	assert.Equal(t, []string{"a"}, f.values())
	assert.Contains(t, f.log.String(), "it has live members")

	f.job.Checkpoint = nil
	assert.ErrorContains(t, f.failure(), "it has live members; stop them, or name a group that only this job uses")
}

func TestAWrappedSourceStillCommitsToItsGroup(t *testing.T) {
	f := newFixture(t, 1)
	f.job.Checkpoint, f.config.Group = nil, testserver.Name()
	for _, value := range []string{"first", "second"} {
		f.produce(0, value)
		got, err := f.drainFrom(struct{ stream.Replayer[string] }{kafka.Read(f.config, kafka.Value)})
		require.NoError(t, err)
		assert.Equal(t, []string{value}, got)
	}
}
