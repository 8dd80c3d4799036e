package stream

import (
	"time"

	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/keyed"
)

// Stateful is the stream that UpdateStateByKey or RunningReduceByKey emits,
// with the settings of its state.
type Stateful[K comparable, S any] struct {
	Keyed[K, S]
	*stateOutputs[K, S]
}

func statefulOf[K comparable, S any](results flow.Of[flow.Pair[K, S]], state *keyed.State[K, S]) Stateful[K, S] {
	return Stateful[K, S]{keyedOf(results), &stateOutputs[K, S]{state: state}}
}

// RunningReduceByKey is ReduceByKey since the job began. Each batch gives the
// new totals of the keys that it had, and costs only as much as those.
func (s Keyed[K, V]) RunningReduceByKey[N ~string](name N, reduce func(V, V) V) Stateful[K, V] {
	return statefulOf(keyed.RunningReduce(s.pairs(), named(s.Stream, "RunningReduceByKey", string(name)), reduce))
}

// UpdateStateByKey keeps a state for each key, and emits all of it every batch.
//
// In each batch update is called once for every key that has a state or new
// values. It gets those values in order, and the state if there is one, which
// it may change in place. It returns the new state, or false to remove the key.
// Only the states that changed are written to the checkpoint.
//
// Every value is kept until the batch is sealed, so put a ReduceByKey first
// where that gives the same result.
func (s Keyed[K, V]) UpdateStateByKey[S any](name string, update func(values []V, state S, exists bool) (S, bool)) Stateful[K, S] {
	return statefulOf(keyed.Update(s.pairs(), named(s.Stream, "UpdateStateByKey", name), update))
}

// WithInitial sets the state before the first batch. It has no effect once the
// checkpoint holds this state.
func (s Stateful[K, S]) WithInitial(initial map[K]S) Stateful[K, S] {
	s.state.Initial = initial
	return s
}

// WithTTL drops a key's state at the end of the first tick that is ttl or more
// after its last record. A record in that tick keeps it. The time counts while
// the job is down, but so do the records that came meanwhile. The cost follows the
// keys that expire.
func (s Stateful[K, S]) WithTTL(ttl time.Duration) Stateful[K, S] {
	s.state.SetTTL(flow.NewSite("WithTTL"), ttl)
	return s
}

// stateOutputs has the methods that [Stateful] and [Mapped] share.
type stateOutputs[K comparable, S any] struct {
	state *keyed.State[K, S]
}

// Expired returns the stream of the states that the TTL drops.
func (o *stateOutputs[K, S]) Expired() Keyed[K, S] {
	return keyedOf(o.state.Expired(flow.NewSite("Expired")))
}

// StateSnapshots returns the stream of the whole state after each batch.
func (o *stateOutputs[K, S]) StateSnapshots() Keyed[K, S] { return keyedOf(o.state.Snapshots()) }
