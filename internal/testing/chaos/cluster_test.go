//go:build chaos && unix

package chaos

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// How many members a cluster has, with those that are frozen or cut off.
const fewest, most = 3, 5

// A clusterRun is a run whose workers are the members of a cluster.
type clusterRun struct {
	run
	slots []slot
	// outages are those that have yet to be mended.
	outages []outage
	// target is the member that the next fault is for, and seen the shards' manifests
	// just before it. To read them again would let the moment pass.
	target *worker
	seen   []checkpoint.Manifest
}

func TestCluster(t *testing.T) {
	seed := pickSeed(t)
	w, slots := newSlots(t)
	r := &clusterRun{run: run{w, newCrew(t), rand.New(rand.NewPCG(seed, 0)), shards}, slots: slots}
	input := startProducer(t, w.Kafka, seed)
	for range fewest {
		r.hire()
	}
	r.awaitBalance()

	faults := r.faults()
	defer r.report(faults)
	r.inflictAll(r.shuffle(faults))
	r.drain(input)
	t.Logf("%d batches", r.last().ID)
	for _, w := range r.members() {
		r.stop(w)
	}
	r.crew.await("the end of every member", func() bool { return len(r.crew.workers) == 0 })
	r.verify(input)
	r.verifySharded(input)
}

func (r *clusterRun) faults() []*fault {
	kind := func(name string, percent, least int, inflict func()) *fault {
		return &fault{name: name, times: max(*faultCount*percent/100, least), inflict: func() bool { inflict(); return !checkpoint.Aligned(r.seen) }}
	}
	lasting := func(begin func(*worker) func()) func() { return func() { r.disable(begin) } }
	return []*fault{
		kind("join", 18, 1, r.join),
		kind("SIGTERM", 12, 1, func() { r.stop(r.target); r.refill() }),
		kind("kill -9", 18, 1, func() { r.crash(r.target); r.refill() }),
		kind("frozen member", 12, 1, lasting(freeze)),
		kind("Kafka refuses it", 6, 1, lasting(r.refuseKafka)),
		kind("Kafka is silent", 6, 1, lasting(r.stallKafka)),
		kind("Redis refuses it", 6, 1, lasting(r.refuseRedis)),
		kind("Redis is silent", 6, 1, lasting(r.stallRedis)),
		kind("brief outage", 10, 0, r.interrupt),
		kind("Redis restart", 4, 0, func() { r.restart(r.redis.Daemon) }),
		kind("broker restart", 2, 0, r.restartBroker),
	}
}

func (r *clusterRun) inflictAll(schedule []*fault) {
	unbalanced, overlapping := 0, 0
	for _, f := range schedule {
		r.requireTime()
		r.aim()
		overlapping += min(len(r.outages), 1)
		if !r.balanced(r.seen) {
			unbalanced++
		}
		r.t.Log(time.Now().Format("15:04:05.000"), f.name) // to go with the workers' logs
		f.made++
		if f.inflict() {
			f.hits++
		}
	}
	r.mend()
	r.awaitBalance()
	r.t.Logf("%d faults, of which %d came before a rebalance was over, and %d in a member's outage", len(schedule), unbalanced, overlapping)
}

// aim picks the owner of a random shard. One fault in four follows hard on the last,
// while any outage goes on, and one in four tends to land in a rebalance. The rest
// wait until that shard is in a batch with input.
func (r *clusterRun) aim() {
	shard, moment := r.random.IntN(shards), r.random.IntN(4)
	if moment > 0 || len(r.outages) == fewest-1 {
		r.mend()
	}
	r.crew.pause(r.upTo(session / 2))
	if moment > 1 {
		r.awaitBalance()
	}
	r.crew.await("a batch", func() bool {
		r.seen = r.manifests()
		intent := r.seen[shard].Intent
		return moment <= 1 || intent != nil && !intent.CatchUp && intent.Window == 0
	})
	members := r.members()
	r.target = members[shard%len(members)] // in case no member has it
	if i := slices.IndexFunc(members, func(w *worker) bool { return w.owns(r.seen[shard]) }); i >= 0 {
		r.target = members[i]
	}
}

// awaitBalance also shows that a member gets work again after an outage.
func (r *clusterRun) awaitBalance() {
	r.t.Helper()
	r.commitUntil("a batch by all the members", func() bool { return r.balanced(r.manifests()) })
}

// join makes room in a full cluster, as a rolling restart does.
func (r *clusterRun) join() {
	if len(r.members())+len(r.outages) == most {
		r.stop(r.target)
	}
	r.hire()
}

func (r *clusterRun) refill() {
	if len(r.members())+len(r.outages) < fewest {
		r.hire()
	}
}

// stop does not wait for the member's end, at which the crew checks its exit code.
func (r *clusterRun) stop(w *worker) {
	w.excused = true
	r.crew.await("a member's start", func() bool { return w.ready })
	w.signal(syscall.SIGTERM)
}

func (r *clusterRun) crash(w *worker) {
	w.excused = true
	w.signal(syscall.SIGKILL)
}

// restartBroker spares members that are stopping, since a broker may take longer
// to start than they may to stop.
func (r *clusterRun) restartBroker() {
	r.crew.await("the end of the members that are stopping", func() bool {
		return !slices.ContainsFunc(r.crew.workers, func(w *worker) bool { return w.stopped })
	})
	r.restart(r.broker)
}
