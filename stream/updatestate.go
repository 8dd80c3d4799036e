package stream

import (
	"bytes"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/state/codec"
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
func (s Keyed[K, V]) UpdateStateByKey[S any](name string, update func(values []V, state S, exists bool) (S, bool)) Keyed[K, S] {
	job := s.node.job
	site := job.namedSite("UpdateStateByKey", name)
	pairs, state := scatter(s.node, site), newKeyedState[K, S](job, site)
	result, share := newNode[Pair[K, S]](job, s.node.cadence), unshared(state.values)
	updateState(state, site, result, func(step *engine.Step, i int, out *output[Pair[K, S]]) {
		shard, watch := state.shards[i], changeWatch[S]{codec: state.values}
		values := group(step, pairs[i], shard.Table)
		for id, c := range shard.All() {
			watch.before(c.value)
			next, keep := update(values.of(id), c.value, c.exists)
			if !keep || !c.exists || watch.differs(next) {
				shard.set(id, next, keep)
			}
			if keep {
				out.add(Pair[K, S]{shard.Key(id), share(next)})
			}
		}
	})
	return keyed(result)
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
