package cluster_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/kafkashuffle"
	"github.com/weirstream/weir/internal/shard/shuffle"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

func TestMembersComeAndGo(t *testing.T) {
	r := newRig(t, 4)
	a := r.join()
	r.flows()
	b := r.join()
	r.settles(a, 2, 2)
	r.settles(b, 2, 2)
	r.flows()
	assert.EqualValues(t, 1+4, a.builds.Load(), "the shards that stayed were not started again")
	assert.Len(t, a.Status().Partitions, partitions/2)

	require.NoError(t, a.leave())
	r.settles(b, 4)
	r.flows()
	assert.EqualValues(t, 1+4, b.builds.Load())
	assert.Equal(t, stream.Ended, a.Status().Condition)
}

func TestAMemberCutOffFromTheStoreGivesWay(t *testing.T) {
	r := newRig(t, 2)
	r.config.SessionTimeout = briefSession
	a, b := r.join(), r.join()
	r.settles(a, 1, 1)
	r.flows()
	b.store.cut.Store(true)
	r.settles(a, 2)
	r.flows()
	b.store.cut.Store(false)
	r.settles(b, 1, 1)
	r.flows()
}

func TestASlowSinkCausesNoRebalance(t *testing.T) {
	r := newRig(t, 2)
	r.config.SessionTimeout = steadySession
	a, b := r.join(), r.join()
	r.settles(a, 1, 1)
	r.settles(b, 1, 1)
	r.flows()
	joins := strings.Count(a.log.String(), "joined")

	r.sinking.Lock()
	assert.EventuallyWithT(t, func(c *assert.CollectT) { // which takes 5 s, and so outlasts a session
		assert.Contains(c, []string{a.Status().BlockedOn, b.Status().BlockedOn}, "shard 0")
	}, patience, poll)
	r.sinking.Unlock()
	r.flows()
	assert.Equal(t, joins, strings.Count(a.log.String(), "joined"))
	assert.NotContains(t, a.log.String()+b.log.String(), "clock")
}

func TestAMemberThatIsStoppingHoldsUpNoOtherShard(t *testing.T) {
	r := newRig(t, 6)
	r.config.SessionTimeout = steadySession
	a := r.join()
	r.flows()
	b, c := r.join(), r.join()
	r.settles(b, 2, 2, 2)
	r.settles(c, 2, 2, 2)
	r.flows()

	r.sinking.Lock() // so a, which has kept the first shard, cannot finish its batch
	assert.Eventually(t, func() bool { return b.Status().BlockedOn == "shard 0" }, patience, poll)
	a.stop()
	b.store.cut.Store(true)
	assert.Eventually(t, func() bool { return strings.Contains(c.log.String(), "[0 1 2 3 4 5]") }, patience, poll)
	b.store.cut.Store(false)
	r.sinking.Unlock()
	assert.NoError(t, a.wait(), "it kept its place until its stop timed out")
	r.flows()
}

func TestOnceEndsWhenEveryShardHas(t *testing.T) {
	r := newRig(t, 5) // so one has no partition
	r.job.Once = true
	for range 2 {
		r.produce()
		a, b := r.join(), r.join()
		require.NoError(t, a.wait())
		require.NoError(t, b.wait())
		assert.Equal(t, r.want, r.got())
	}
}

func TestNoShardsIsOneProcess(t *testing.T) {
	r := newRig(t, 0)
	r.job.Once = true
	r.produce()
	require.NoError(t, r.join().wait())
	assert.Equal(t, r.want, r.got())

	r.config.Shards = 2
	assert.ErrorContains(t, r.join().wait(), "it is laid out for one process, not 2 shards; run it that way, or stop the job and run `weir reshard --shards 2`")
}

func TestAnotherPipelineIsRefusedUntilTheFirstStops(t *testing.T) {
	r := newRig(t, 2)
	r.config.SessionTimeout = steadySession
	first := r.join()
	r.flows()
	changed := func(job *stream.Job) {
		r.build(job)
		job.Read("more", idle{}).Count().ForEachBatch(discard)
	}
	assert.ErrorContains(t, r.joinWith(changed).wait(), "run another pipeline")
	r.flows()

	require.NoError(t, first.leave())
	r.joinWith(changed)
	r.flows()
}

func TestWhatCannotBeSharedIsRefused(t *testing.T) {
	durable, config := state.Fake(), cluster.Config{Shards: 2, Brokers: []string{"127.0.0.1:1"}}
	check := func(store state.Store, source stream.Source[string]) error {
		build := func(job *stream.Job) { job.Read("in", source).Count().ForEachBatch(discard) }
		return cluster.NewJob("job", stream.Config{Checkpoint: store}, config, build).Check(t.Context())
	}
	require.NoError(t, check(durable, idle{}))
	for _, store := range []state.Store{nil, state.Memory(), state.Dir(t.TempDir())} {
		assert.ErrorContains(t, check(store, idle{}), "cannot be in memory or a folder")
		if store != nil {
			assert.ErrorContains(t, check(struct{ state.Store }{store}, idle{}), "cannot be in memory or a folder")
		}
	}
	for _, source := range []stream.Source[string]{socket.Listen("127.0.0.1:0"), file.Read("words.txt")} {
		assert.ErrorContains(t, check(durable, source), "a socket or a file is on one machine")
	}
	config.Shards = 1025
	assert.ErrorContains(t, check(durable, idle{}), "give 1 to 1024")
}

func TestATopicThatCouldLoseRecordsIsRefused(t *testing.T) {
	r := newRig(t, 2)
	testserver.CreateTopic(t, r.config.Brokers, kafkashuffle.NewTopic(nil, r.name, 2).Name, 3, map[string]string{"retention.ms": "60000"})
	err := r.join().wait()
	assert.ErrorContains(t, err, "it has 3 partitions, and needs 2")
	assert.ErrorContains(t, err, "it has retention.ms=60000, and needs -1")
}

func TestALostTopicStopsTheJob(t *testing.T) {
	r := newRig(t, 2)
	r.config.SessionTimeout = briefSession
	first := r.join()
	r.flows()
	require.NoError(t, first.leave())
	testserver.DeleteTopic(t, r.config.Brokers, kafkashuffle.NewTopic(nil, r.name, 2).Name)
	assert.ErrorIs(t, r.join().wait(), shuffle.ErrLost)
}

func TestOnceLetsASlowSinkFinish(t *testing.T) {
	r := newRig(t, 2)
	r.job.Once, r.job.StopTimeout = true, time.Millisecond
	r.produce()
	written := 0
	require.NoError(t, r.joinWith(func(job *stream.Job) {
		r.lines(job).ForEachBatch(func(ctx context.Context, batch stream.Batch[string]) error {
			written += len(batch.Records)
			return retry.Pause(ctx, 200*time.Millisecond)
		})
	}).wait())
	assert.Equal(t, partitions, written)
}

func TestAStopLeavesTheShardsLevelThoughOneIsSlow(t *testing.T) {
	r := newRig(t, 2)
	entered := make(chan bool)
	slow := func(job *stream.Job) {
		r.lines(job).Map(func(line string) string {
			entered <- true
			_ = retry.Pause(t.Context(), 2*time.Second) // longer than the other waits once it has notice
			return line
		}).Count().ForEachBatch(discard)
	}
	m := r.joinWith(slow)
	r.settles(m, 2)
	testserver.ProduceWith(t, r.producer, r.topic, 1-shard.Shard{Count: 2}.OfPartition(r.topic+"/0"), "for shard 1")
	<-entered
	require.NoError(t, retry.Pause(t.Context(), 200*time.Millisecond)) // in which shard 0 votes
	require.NoError(t, m.leave())

	r.want["for"], r.want["shard"], r.want["1"] = 1, 1, 1
	r.join()
	r.flows()
}

func TestAWipedStoreStopsTheJob(t *testing.T) {
	r := newRig(t, 1)
	m := r.join()
	r.flows()
	m.store.wiped.Store(true)
	assert.ErrorContains(t, m.wait(), "the checkpoint that the job was using is gone")
}

func TestAStoreThatComesBackEmptyStopsTheJob(t *testing.T) {
	r := newRig(t, 1)
	r.config.SessionTimeout = briefSession
	m := r.join()
	r.flows()
	m.store.cut.Store(true)
	require.Eventually(t, func() bool { return strings.Contains(m.log.String(), "the checkpoint store does not answer") }, patience, poll)
	m.store.wiped.Store(true)
	m.store.cut.Store(false)
	assert.ErrorContains(t, m.wait(), "the checkpoint that the job was using is gone")
}

func TestWrongBrokersForTheInputStopTheJob(t *testing.T) {
	r := newRig(t, 2)
	r.config.SessionTimeout = briefSession
	assert.ErrorContains(t, r.joinWith(func(job *stream.Job) {
		job.Read("lines", kafka.Read(kafka.Config{Brokers: []string{testserver.UnusedAddr()}, Topics: []string{r.topic}}, kafka.Value)).Count().ForEachBatch(discard)
	}).wait(), "no broker answers")
}
