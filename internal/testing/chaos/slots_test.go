//go:build chaos && unix

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/testing/testserver"
)

// A slot is one member's own way to the servers, which can be cut.
type slot struct {
	addresses
	toKafka, toRedis *testserver.Relay
}

func newSlots(t *testing.T) (w world, slots []slot) {
	var routes []route
	for range most {
		routes = append(routes, newRoute(t))
	}
	w = newWorld(t, routes...)
	for _, route := range routes {
		s := slot{w.addresses, route.Relay, testserver.NewRelay(t, w.redis.Addr, nil)}
		s.Kafka, s.Redis, s.Sharded = s.toKafka.Addr(), "redis://"+s.toRedis.Addr(), true
		slots = append(slots, s)
	}
	return w, slots
}

func (s slot) holds(w *worker) bool { return w.addresses == s.addresses }

func (r *clusterRun) slotOf(w *worker) slot {
	return r.slots[slices.IndexFunc(r.slots, func(s slot) bool { return s.holds(w) })]
}

func (r *clusterRun) hire() {
	free := func(s slot) bool {
		return !slices.ContainsFunc(r.crew.workers, s.holds) && !slices.ContainsFunc(r.outages, func(o outage) bool { return s.holds(o.worker) })
	}
	r.crew.await("a free slot", func() bool { return slices.ContainsFunc(r.slots, free) })
	r.crew.hire(r.slots[slices.IndexFunc(r.slots, free)].addresses)
}

// members returns the workers that are neither leaving nor in an outage.
func (r *clusterRun) members() []*worker {
	return slices.DeleteFunc(slices.Clone(r.crew.workers), func(w *worker) bool { return w.excused })
}

func (w *worker) owns(m checkpoint.Manifest) bool {
	return m.Lease > 0 && strings.HasSuffix(m.Owner, fmt.Sprint(" pid ", w.process.Process.Pid))
}

// balanced reports whether the members have all the shards, and a fair share each.
func (r *clusterRun) balanced(manifests []checkpoint.Manifest) bool {
	members, owned := r.members(), 0
	for _, w := range members {
		share := len(manifests) - len(slices.DeleteFunc(slices.Clone(manifests), w.owns))
		owned += share
		if share < shards/len(members) {
			return false
		}
	}
	return owned == shards
}

// An outage keeps a member from its work until it is ended.
type outage struct {
	worker *worker
	end    func()
}

func freeze(w *worker) (end func()) {
	w.signal(syscall.SIGSTOP)
	return func() { w.signal(syscall.SIGCONT) }
}

func (r *clusterRun) refuseKafka(w *worker) (end func()) { return refuse(r.slotOf(w).toKafka) }
func (r *clusterRun) refuseRedis(w *worker) (end func()) { return refuse(r.slotOf(w).toRedis) }
func (r *clusterRun) stallKafka(w *worker) (end func())  { return stall(r.slotOf(w).toKafka) }
func (r *clusterRun) stallRedis(w *worker) (end func())  { return stall(r.slotOf(w).toRedis) }

func refuse(relay *testserver.Relay) (end func()) { relay.Refuse(); return relay.Mend }
func stall(relay *testserver.Relay) (end func())  { relay.Stall(); return relay.Mend }

func (r *clusterRun) disable(begin func(*worker) (end func())) {
	w := r.target
	w.excused, w.disturbed = true, true
	r.outages = append(r.outages, outage{w, begin(w)})
}

// interrupt makes an outage that ends at about the time when the others notice it,
// so that two processes may both take a shard for their own.
func (r *clusterRun) interrupt() {
	kinds := []func(*worker) func(){freeze, r.refuseKafka, r.stallKafka, r.refuseRedis, r.stallRedis}
	r.disable(kinds[r.random.IntN(len(kinds))])
	r.crew.pause(session/2 + r.upTo(2*session))
	r.endLatestOutage()
}

// mend ends the outages, once the job has shown that it goes on in spite of them.
// No shard commits three more batches unless each has an owner that works.
func (r *clusterRun) mend() {
	r.t.Helper()
	if len(r.outages) > 0 {
		beyond := r.last().ID + 2
		r.commitUntil("progress without the members in an outage", func() bool { return r.last().ID > beyond })
	}
	for len(r.outages) > 0 {
		r.endLatestOutage()
	}
}

func (r *clusterRun) endLatestOutage() {
	o := r.outages[len(r.outages)-1]
	r.outages = r.outages[:len(r.outages)-1]
	o.end()
	if o.worker.excused = false; !slices.Contains(r.crew.workers, o.worker) { // it could not start
		r.crew.hire(o.worker.addresses)
	}
}
