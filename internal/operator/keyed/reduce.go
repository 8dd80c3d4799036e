package keyed

import (
	"bytes"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
	"github.com/weirstream/weir/internal/operator/combine"
)

// RunningReduce merges each batch's values into their keys' totals. It emits the new
// totals of the keys that the batch had.
func RunningReduce[K comparable, V any](in flow.Of[flow.Pair[K, V]], site *worker.Site, reduce func(V, V) V) (flow.Of[flow.Pair[K, V]], *State[K, V]) {
	partials, state := combine.Partials(in, site, combine.Reducing(reduce)), newValues[K, V](in.Node, site)
	result := flow.StageOutput[flow.Pair[K, V]](in.Node, site)
	result.Node.Placement = flow.WithOwner
	state.eachBatch(func(step *engine.Step) {
		expire := state.expirer(step)
		step.Parallel(len(state.stripes), func(lane *worker.Lane, i int) {
			stripe, out := state.stripes[i], flow.NewOutput(result, lane)
			if !state.fetch(step, lane, stripe, partials.Stripes[i]) {
				return
			}
			var ids []table.ID
			flow.Drain(step, partials, i, func(chunk []flow.Pair[K, V]) { ids = reduceInto(state, stripe, chunk, reduce, ids) })
			for _, id := range ids {
				c := stripe.At(id)
				c.reduced = false
				out.Add(flow.Pair[K, V]{stripe.Key(id), c.value})
			}
			out.Flush()
			expire(lane, stripe)
		})
		state.advance(step, in.Node.Timing.Passed(step), expire)
	})
	return result, state
}

// reduceInto adds partial aggregates to a stripe. It appends to ids the keys that are
// new to this batch.
func reduceInto[K comparable, V any](state *State[K, V], stripe *stripe[K, V], partials []flow.Pair[K, V], reduce func(V, V) V, ids []table.ID) []table.ID {
	for i, id := range stripe.fetch.insert(stripe.Index, table.KeysOf(partials)) {
		id, value := id.Abs(), partials[i].Value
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
	return ids
}

// Update calls update in each batch for every key that has a state or new values.
// It emits the whole state.
func Update[K comparable, V, S any](in flow.Of[flow.Pair[K, V]], site *worker.Site, update func([]V, S, bool) (S, bool)) (flow.Of[flow.Pair[K, S]], *State[K, S]) {
	pairs, state := flow.Scatter(in, site), newValues[K, S](in.Node, site)
	state.eachBatch(func(step *engine.Step) {
		expire := state.expirer(step)
		step.Parallel(len(state.stripes), func(lane *worker.Lane, i int) {
			stripe := state.stripes[i]
			if state.fetch(step, lane, stripe, pairs.Stripes[i]) {
				updateAll(state, stripe, batch.Group(step, pairs, i, stripe.Index), update)
				expire(lane, stripe)
			}
		})
		state.eachColdKey(step, func(_ *worker.Lane, stripe *stripe[K, S]) { updateAll(state, stripe, batch.Groups[V]{}, update) })
		state.advance(step, in.Node.Timing.Passed(step), expire)
	})
	return state.outlet(&state.snapshots, ""), state
}

// updateAll tells whether a value has changed by its encoding, which also shows
// changes that were made in place.
func updateAll[K comparable, V, S any](state *State[K, S], stripe *stripe[K, S], groups batch.Groups[V], update func([]V, S, bool) (S, bool)) {
	var before, after codec.Writer
	encode := func(w *codec.Writer, value S) []byte {
		w.Bytes = w.Bytes[:0]
		state.values.Write(w, value)
		return w.Bytes
	}
	for id := range stripe.Index.All() {
		c, values := stripe.At(id), groups.Of(id)
		if values != nil {
			state.touch(stripe, id)
		} else if !c.exists { // The key has only a timer.
			continue
		}
		was := encode(&before, c.value)
		next, keep := update(values, c.value, c.exists)
		if !keep || !c.exists || !bytes.Equal(was, encode(&after, next)) || after.Err != nil {
			stripe.set(id, next, keep)
		}
	}
}
