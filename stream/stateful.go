package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// Stateful is the stream that UpdateStateByKey or RunningReduceByKey emits,
// with the settings of its state.
type Stateful[K comparable, S any] struct {
	Keyed[K, S]
	state *keyedState[K, S]
}

// WithInitial sets the state before the first batch. It has no effect once the
// checkpoint holds this state.
func (s Stateful[K, S]) WithInitial(initial map[K]S) Stateful[K, S] {
	s.state.initial = initial
	return s
}

// WithTTL drops a key's state at the end of the first tick that is ttl or more
// after its last record. A record in that tick keeps it. The time counts while
// the job is down, but so do the records that came meanwhile. The cost follows the
// keys that expire.
func (s Stateful[K, S]) WithTTL(ttl time.Duration) Stateful[K, S] {
	s.state.setTTL(newSite("WithTTL"), ttl)
	return s
}

// Expired returns the stream of the states that the TTL drops.
func (s Stateful[K, S]) Expired() Keyed[K, S] { return keyed(s.state.expiredNode()) }

// StateSnapshots returns the stream of the whole state after each batch.
func (s Stateful[K, S]) StateSnapshots() Keyed[K, S] {
	return keyed(s.state.stream(&s.state.snapshots, "state"))
}

func (s *keyedState[K, S]) setTTL(site *engine.Site, ttl time.Duration) {
	if s.ttl = ttl; ttl <= 0 {
		s.job.report(site, fmt.Errorf("the TTL %v is not positive; try time.Hour", ttl))
	}
}

func (s *keyedState[K, S]) expiredNode() *node[Pair[K, S]] {
	site := newSite("Expired")
	s.job.checks = append(s.job.checks, func() {
		if s.ttl == 0 {
			s.job.report(site, errors.New("nothing expires without a TTL; add WithTTL"))
		}
	})
	return s.stream(&s.expired, "expired")
}

// stream returns one of the state's own streams, making it if need be.
func (s *keyedState[K, S]) stream(n **node[Pair[K, S]], outlet string) *node[Pair[K, S]] {
	if *n == nil {
		*n = newNode[Pair[K, S]](s.job, s.site, s.cadence).at(withOwner)
		(*n).outlet = outlet
	}
	return *n
}

// RunningReduceByKey is ReduceByKey since the job began. Each batch gives the
// new totals of the keys that it had, and costs only as much as those.
func (s Keyed[K, V]) RunningReduceByKey[N ~string](name N, reduce func(V, V) V) Stateful[K, V] {
	job := s.node.job
	site := job.namedSite("RunningReduceByKey", string(name))
	partials, state := combine(s.node, site, folding[K](ownCopy[V](), reduce), reduce), newKeyedState[K, V](job, site, s.node.cadence)
	result := newNode[Pair[K, V]](job, site, s.node.cadence).at(withOwner)
	state.eachBatch(func(step *engine.Step) {
		step.Parallel(len(state.stripes), func(lane *engine.Lane, i int) {
			stripe, out := state.stripes[i], result.output(lane)
			for _, id := range reduceInto(step, state, stripe, partials[i], reduce) {
				out.add(Pair[K, V]{stripe.Key(id), stripe.At(id).value})
			}
			out.flush()
			state.wake(step, lane, stripe)
		})
	})
	return Stateful[K, V]{keyed(result), state}
}

// reduceInto adds a batch's partial results to a stripe, and returns their keys.
func reduceInto[K comparable, V any](step *engine.Step, state *keyedState[K, V], stripe *stateStripe[K, V], partials buffer[Pair[K, V]], reduce func(V, V) V) (ids []table.ID) {
	partials.drain(step, func(chunk []Pair[K, V]) {
		for i, id := range stripe.Insert(table.KeysOf(chunk)) {
			id, value := id.Abs(), chunk[i].Value
			c := stripe.change(id)
			if c.exists {
				value = reduce(c.value, value)
			}
			if !c.reduced {
				ids = append(ids, id)
			}
			c.value, c.exists, c.reduced = value, true, true
			state.touch(stripe, id)
		}
	})
	for _, id := range ids {
		stripe.At(id).reduced = false
	}
	return ids
}
