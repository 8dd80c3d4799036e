package stream

import (
	"bytes"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
)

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
	site := s.node.job.namedSite("UpdateStateByKey", name)
	pairs, state := scatter(s.node, site), newKeyedState[K, S](s.node.job, site, s.node.cadence)
	state.eachBatch(func(step *engine.Step) {
		step.Parallel(len(state.stripes), func(lane *engine.Lane, i int) {
			stripe := state.stripes[i]
			updateAll(state, stripe, group(step, pairs[i], stripe.Table), update)
			state.wake(step, lane, stripe)
		})
	})
	return Stateful[K, S]{keyed(state.stream(&state.snapshots, "")), state}
}

func updateAll[K comparable, V, S any](state *keyedState[K, S], stripe *stateStripe[K, S], groups groups[V], update func([]V, S, bool) (S, bool)) {
	watch := changeWatch[S]{codec: state.codec.Values}
	for id, c := range stripe.All() {
		values := groups.of(id)
		if values != nil {
			state.touch(stripe, id)
		} else if !c.exists { // it has only a timer
			continue
		}
		watch.before(c.value)
		if next, keep := update(values, c.value, c.exists); !keep || !c.exists || watch.differs(next) {
			stripe.set(id, next, keep)
		}
	}
}

// A changeWatch tells whether a value has changed, by its encoding, which also
// shows changes made in place.
type changeWatch[S any] struct {
	codec    *codec.Codec[S]
	was, now codec.Writer
}

func (w *changeWatch[S]) before(value S) {
	w.was.Bytes = w.was.Bytes[:0]
	w.codec.Write(&w.was, value)
}

func (w *changeWatch[S]) differs(value S) bool {
	w.now.Bytes = w.now.Bytes[:0]
	w.codec.Write(&w.now, value)
	return w.now.Err != nil || !bytes.Equal(w.was.Bytes, w.now.Bytes)
}
