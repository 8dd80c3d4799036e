//go:build chaos && unix

package chaos

import (
	"cmp"
	"flag"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/testing/testserver/daemon"
	"github.com/weirstream/weir/state/redisstore"
)

var (
	seedFlag   = flag.Uint64("seed", 0, "repeat the run with this seed (default: a random one)")
	kills      = flag.Int("kills", 500, "how many owners to kill; the other faults are in proportion")
	faultCount = flag.Int("faults", 100, "how many faults a cluster gets, though at least one of each kind that a member can have")
)

func TestMain(m *testing.M) {
	if addresses := os.Getenv(workerVariable); addresses != "" {
		os.Exit(work(addresses))
	}
	os.Exit(m.Run())
}

// A fault does its harm, and reports whether that hit an unfinished batch.
type fault struct {
	name       string
	inflict    func() (hit bool)
	times      int
	made, hits int
}

type run struct {
	world
	crew   *crew
	random *rand.Rand
	shards int // or zero for one process
}

func pickSeed(t *testing.T) uint64 {
	seed := cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("-seed %d", seed)
	return seed
}

func TestOwnerAndStandby(t *testing.T) {
	seed, w := pickSeed(t), newWorld(t)
	r := run{world: w, crew: newCrew(t, w.addresses, w.addresses), random: rand.New(rand.NewPCG(seed, 0))}
	input := startProducer(t, w.Kafka, seed)
	faults := []*fault{
		{name: "kill -9", inflict: r.kill, times: *kills},
		{name: "frozen owner", inflict: r.freeze, times: max(*kills/10, 2)},
		{name: "Redis restart", inflict: func() bool { return r.restart(r.redis.Daemon) }, times: max(*kills/25, 1)},
		{name: "broker restart", inflict: func() bool { return r.restart(r.broker) }, times: max(*kills/100, 1)},
	}
	defer r.report(faults)
	for _, f := range r.shuffle(faults) {
		r.requireTime()
		r.aim()
		if f.inflict() {
			f.hits++
		}
		f.made++
	}
	r.drain(input)
	r.crew.dismiss()
	r.verify(input)
	assert.Positive(t, faults[0].hits, "no kill hit an unfinished batch, so the run shows little")
}

func (r run) shuffle(faults []*fault) (schedule []*fault) {
	for _, f := range faults {
		schedule = append(schedule, slices.Repeat([]*fault{f}, f.times)...)
	}
	r.random.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	return schedule
}

// requireTime gives up ahead of the -timeout, whose panic would leave servers running.
func (r run) requireTime() {
	if deadline, ok := r.t.Deadline(); ok {
		require.Greater(r.t, time.Until(deadline), 3*daemon.Patience, "the run is out of time; raise -timeout or lower -kills and -faults")
	}
}

func (r run) upTo(d time.Duration) time.Duration { return time.Duration(r.random.Int64N(int64(d))) }

// aim waits for a moment to strike. One fault in four does not wait for the job
// to commit, and so tends to land in the recovery from the one before. One in
// two waits for a batch, which a fast machine would otherwise seldom be in.
func (r run) aim() {
	if r.random.IntN(4) > 0 {
		r.crew.awaitCommit()
	}
	r.crew.awaitOwner()
	r.crew.pause(r.upTo(3 * interval))
	if r.random.IntN(2) > 0 {
		r.crew.await("a batch", r.unfinished)
	}
}

func (r run) kill() bool {
	owner := r.crew.awaitOwner()
	owner.signal(syscall.SIGKILL)
	r.crew.awaitEnd(owner)
	return r.unfinished()
}

// freeze wakes the owner while its successor recovers, or soon after.
func (r run) freeze() bool {
	owner := r.crew.awaitOwner()
	owner.signal(syscall.SIGSTOP)
	hit := r.unfinished()
	r.crew.await("a takeover from a frozen owner", func() bool { return r.crew.owner != nil && r.crew.owner != owner })
	r.crew.pause(r.upTo(time.Second))
	owner.signal(syscall.SIGCONT)
	r.crew.awaitEnd(owner)
	return hit
}

func (r run) restart(server *daemon.Daemon) bool {
	hit := r.unfinished()
	for _, w := range r.crew.workers {
		w.disturbed = true
	}
	server.Kill()
	time.Sleep(r.upTo(time.Second))
	server.Restart()
	r.crew.awaitCommit()
	return hit
}

// manifests returns that of each shard, or the job's only one.
func (r run) manifests() (all []checkpoint.Manifest) {
	for i := range max(r.shards, 1) {
		name := shard.Shard{Index: i, Count: r.shards}.Name(jobName)
		c, err := checkpoint.Open(r.t.Context(), redisstore.New(r.redis.Client), name, slog.Default())
		require.NoError(r.t, err)
		all = append(all, c.Manifest())
	}
	return all
}

// last returns the latest batch that every shard has committed.
func (r run) last() checkpoint.Stamp {
	return slices.MinFunc(r.manifests(), func(a, b checkpoint.Manifest) int { return cmp.Compare(a.Last.ID, b.Last.ID) }).Last
}

// commitUntil lets the job commit until done is true.
func (r run) commitUntil(what string, done func() bool) {
	r.t.Helper()
	seen := r.crew.commits
	r.crew.await(what, func() bool {
		news := r.crew.commits > seen
		seen = r.crew.commits
		return news && done()
	})
}

// unfinished reports whether a batch has been intended and not committed.
func (r run) unfinished() bool { return !checkpoint.Aligned(r.manifests()) }

// drain ends the input, and lets the job read it all and emit its last windows.
// The checkpoint decides when that is, and not the sinks, which are on trial.
func (r run) drain(input *producer) {
	input.stop(r.t)
	r.t.Logf("%d input records", len(input.sent))
	r.commitUntil("the end of the input", func() bool { return r.position() >= len(input.sent) })
	closed := time.Now().Add(2 * overlap * slide).UnixNano()
	r.commitUntil("the last window", func() bool { return r.last().Time > closed })
}

// position is how many input records the checkpoint has passed.
func (r run) position() (records int) {
	for i, m := range r.manifests() {
		for partition, position := range m.Entries["events"].Positions {
			if (shard.Shard{Index: i, Count: r.shards}).OwnsPartition(partition) {
				records += int(position.Offset)
			}
		}
	}
	return records
}

func (r run) report(faults []*fault) {
	for _, f := range faults {
		if f.times > 0 {
			r.t.Logf("%-16s %4d, of which %d hit an unfinished batch", f.name, f.made, f.hits)
		}
	}
	c := r.crew
	r.t.Logf("%d commits by %d workers, of which %d were deposed and %d could not start in an outage", c.commits, c.started, c.deposed, c.failedStarts)
}
