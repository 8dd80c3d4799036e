package watermark_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/engine/progress"
	"github.com/weirstream/weir/internal/engine/watermark"
)

const second = int64(time.Second)

// A bench is a tracker of two partitions that report their ends, with no
// lateness and an idle time of 10 s.
type bench struct {
	*watermark.Tracker
	now     time.Time
	offsets map[string]progress.Offsets
}

func newBench() *bench {
	assigners := []watermark.Assigner{{Sources: []string{"in"}, Idle: 10 * time.Second, Drifts: true}}
	return &bench{watermark.New(assigners, time.Second, true), time.Unix(1e6, 0), map[string]progress.Offsets{}}
}

func key(partition string) watermark.Key {
	return watermark.Key{Partition: watermark.Partition{Source: "in", Name: partition}}
}

// read takes a record from a partition, and leaves some more waiting.
func (b *bench) read(partition string, seconds, waiting int64) {
	offsets := b.offsets[partition]
	offsets.Position++
	offsets.End = offsets.Position + waiting
	b.offsets[partition] = offsets
	seen := watermark.Observation{Count: 1, Newest: seconds * second, Recent: [3]int64{2: seconds * second}}
	b.Reach(key(partition), seen)
	b.Observe(map[watermark.Key]watermark.Observation{key(partition): seen}, b.now)
}

// ticks seals n rounds, in each of which some partitions answer.
func (b *bench) ticks(n int, answering ...string) (watermarkSeconds int64) {
	for range n {
		for _, partition := range answering {
			offsets := b.offsets[partition]
			offsets.Reports++
			b.offsets[partition] = offsets
		}
		b.now = b.now.Add(time.Second)
		b.Advance(b.Estimate(watermark.Snapshot{Now: b.now, Offsets: map[string]map[string]progress.Offsets{"in": b.offsets}}))
	}
	return b.Watermark / second
}

func TestAPartitionWithLagIsNeverIdle(t *testing.T) {
	b := newBench()
	b.read("slow", 5, 1)
	b.read("fast", 500, 0)
	assert.EqualValues(t, 5, b.ticks(100, "slow", "fast"))
	assert.Equal(t, "slow", b.Holder.Name)
	assert.Equal(t, map[string]bool{"fast": true}, b.Ahead("in"))

	b.read("slow", 6, 0)
	assert.EqualValues(t, 500, b.ticks(1, "slow", "fast"), "its backlog has not grown, so it has long been quiet")
	assert.Empty(t, b.Ahead("in"))
	assert.EqualValues(t, 507, b.ticks(7, "slow", "fast"))
}

func TestAPartitionThatCannotBeReachedIsNeverIdle(t *testing.T) {
	b := newBench()
	b.read("lost", 5, 0)
	b.read("fine", 500, 0)
	b.ticks(1, "lost", "fine")
	assert.EqualValues(t, 5, b.ticks(100, "fine"))
	assert.EqualValues(t, 5, b.ticks(8, "lost", "fine"), "the outage was no silence")
	assert.EqualValues(t, 500, b.ticks(1, "lost", "fine"))
	stopped := b.ticks(3, "fine")
	assert.Equal(t, stopped, b.ticks(100, "fine"), "it is idle only while that is known")
}

func TestAFrozenProcessSeesNoSilence(t *testing.T) {
	b := newBench()
	b.read("only", 5, 0)
	b.ticks(1, "only")
	b.now = b.now.Add(time.Hour)
	assert.EqualValues(t, 5, b.ticks(2, "only"))
}

func TestALeapWaitsForTheNextRecordOrForSilence(t *testing.T) {
	b := newBench()
	for _, step := range [][2]int64{{10, 10}, {11, 11}, {90_000, 11}, {12, 12}, {13, 13}, {80_000, 13}, {80_001, 80_001}, {200_000, 80_001}} {
		b.read("only", step[0], 0)
		assert.Equal(t, step[1], b.ticks(1, "only"), "after %d", step[0])
	}
	assert.EqualValues(t, 200_000, b.ticks(10, "only"))
}

func TestAFinishedPartitionMayHaveMoreForTheNextRun(t *testing.T) {
	b := newBench()
	b.read("slow", 100, 0)
	b.read("fast", 200, 0)
	for _, partition := range []string{"slow", "fast", "empty"} {
		b.offsets[partition] = progress.Offsets{Finished: true}
	}
	assert.EqualValues(t, 100, b.ticks(1))
	assert.Empty(t, b.Ahead("in"), "nothing can come of waiting")
}

func TestASourceThatHasNotConnectedIsNeverIdle(t *testing.T) {
	b := newBench()
	b.read("fine", 500, 0)
	b.offsets["unknown"] = progress.Offsets{Awaited: true}
	assert.Zero(t, b.ticks(100, "fine"))
}

func TestATimeAheadOfTheClockLetsNothingPass(t *testing.T) {
	b := newBench()
	b.read("only", 10, 0)
	b.read("only", b.now.Unix()+600, 0)
	assert.Less(t, b.ticks(20, "only"), int64(30), "it is not believed, even when the partition is idle")

	b = newBench()
	b.read("only", b.now.Unix(), 0)
	b.read("only", b.now.Unix()+600, 1)
	stalled := b.ticks(1, "only")
	assert.Equal(t, stalled, b.ticks(100, "only"), "a partition with lag still holds the watermark")
}
