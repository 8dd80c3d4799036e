package keyed

import (
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// A fetch is the lookup of the cold keys among a stripe's pairs, before they are handled.
type fetch struct {
	cold lsm.Lookup
	key  codec.Writer // for one of those
	// ids are those of all the pairs, of which insert has given out the first taken.
	ids   []table.ID
	taken int
	// misses is how many of the pairs had a key that was not in the table.
	misses int
}

// insert is [table.Index.Insert] for the next of the pairs. A fetch has already done that.
func (f *fetch) insert(index *table.Index, keys table.Keys) []table.ID {
	if f.taken == len(f.ids) {
		return index.Insert(keys)
	}
	f.taken += keys.Len()
	return f.ids[f.taken-keys.Len() : f.taken]
}

func (f *fetch) reset() { f.ids, f.taken, f.misses = f.ids[:0], 0, 0 }

// fetch loads the cold keys among a stripe's pairs of a batch, and reports whether it could. The
// operator must go on to change each key that has no state, so that it is deleted if it is left so.
func (s *State[K, S]) fetch(step *engine.Step, lane *worker.Lane, stripe *stripe[K, S], pairs *flow.Buffer) bool {
	stripe.fetch.reset()
	if !s.store.Complete {
		pairs.Peek(step, func(chunk erased.Slice) { s.want(stripe, chunk) })
		s.fetchWanted(step, lane, stripe)
	}
	return lane.Err() == nil
}

// fetchAll is fetch for every stripe's part of some pairs.
func (s *State[K, S]) fetchAll(step *engine.Step, pairs flow.Split) {
	for _, stripe := range s.stripes {
		stripe.fetch.reset()
	}
	if !s.store.Complete {
		pairs.ByStripe(step, func(_ *worker.Lane, i int, chunk erased.Slice, _ int, _ []int32) { s.want(s.stripes[i], chunk) })
		s.eachStripe(step, func(lane *worker.Lane, stripe *stripe[K, S]) { s.fetchWanted(step, lane, stripe) })
	}
}

// want adds the keys of some pairs to a stripe, and notes those that were not there.
func (s *State[K, S]) want(stripe *stripe[K, S], pairs erased.Slice) {
	f, keys := &stripe.fetch, table.KeysIn(pairs)
	ids := stripe.Index.Insert(keys)
	f.ids = append(f.ids, ids...)
	for i, id := range ids {
		if id < 0 {
			f.key.Bytes = f.key.Bytes[:0]
			s.keys.Write(&f.key, table.KeyAt[K](keys, i))
			f.cold.Keys.Add(f.key.Bytes, int32(-id))
		}
	}
}

// fetchWanted loads the state of the keys that want has noted.
func (s *State[K, S]) fetchWanted(step *engine.Step, lane *worker.Lane, stripe *stripe[K, S]) {
	f, view := &stripe.fetch, s.store.Tree.View()
	defer view.Release()
	f.cold.HasSubs, f.misses = s.hasSubs(), f.cold.Keys.Len()
	f.cold.Touch = stripe.Index.Touch
	var found []table.ID
	lane.Fail(view.Find(step.Context, &f.cold, 0, func(key int32, row *sst.Row) {
		id := table.ID(key)
		if n := len(found); n == 0 || found[n-1] != id {
			found = append(found, id)
		}
		c, t := stripe.At(id), stripe.timesOf(id)
		c.stored = true
		lane.Fail(s.shape.load(c, &t, row, view.Horizon()))
		stripe.setTimes(id, t)
	}))
	for _, id := range found {
		s.schedule(stripe, id)
	}
	s.cold.Add(-int64(len(found)))
}
