package stream

import (
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// GroupByKey gives each key of a batch with all its values, in order. Where a
// ReduceByKey or CombineByKey would do, it is faster and keeps far less.
func (s Keyed[K, V]) GroupByKey() Stream[Pair[K, []V]] {
	return Stream[Pair[K, []V]]{groupByKey(s.node, newSite("GroupByKey"))}
}

func groupByKey[K comparable, V any](in *node[Pair[K, V]], site *engine.Site) *node[Pair[K, []V]] {
	pairs, tables := scatter(in, site), perStripe(in.job, newKeySet[K])
	result := newNode[Pair[K, []V]](in.job, site, in.cadence).at(withOwner)
	result.finishStripes(site, func(step *engine.Step, stripe int, out *output[Pair[K, []V]]) {
		keys := tables[stripe]
		values := group(step, pairs[stripe], keys)
		for id := range keys.All() {
			out.add(Pair[K, []V]{keys.Key(id), values.of(id)})
		}
		keys.Reset()
	})
	return result
}

// newKeySet returns a table for the keys of one batch, which it need not copy.
func newKeySet[K comparable]() *table.Table[K, struct{}] { return table.Scratch[K, struct{}](identity) }

// groups holds a batch's values by the ID of their key, in order of arrival.
type groups[V any] struct {
	values []V
	starts []int // by ID, with one more at the end
}

// group empties one stripe of a shuffle, adding its keys to a table.
func group[K comparable, V, S any](step *engine.Step, pairs buffer[Pair[K, V]], keys *table.Table[K, S]) groups[V] {
	n := pairs.len(step)
	if n == 0 {
		return groups[V]{}
	}
	ids, arrived := make([]table.ID, 0, n), make([]V, 0, n)
	pairs.drain(step, func(chunk []Pair[K, V]) {
		for i, id := range keys.Insert(table.KeysOf(chunk)) {
			ids, arrived = append(ids, id.Abs()), append(arrived, chunk[i].Value)
		}
	})

	// A counting sort, which fills each group from its end.
	g := groups[V]{make([]V, n), make([]int, keys.Bound()+1)}
	for _, id := range ids {
		g.starts[id]++
	}
	for id := range keys.Bound() {
		g.starts[id+1] += g.starts[id]
	}
	for i := n - 1; i >= 0; i-- {
		g.starts[ids[i]]--
		g.values[g.starts[ids[i]]] = arrived[i]
	}
	return g
}

// of returns a key's values, which are the caller's to keep, or nil.
func (g groups[V]) of(id table.ID) []V {
	if int(id)+1 >= len(g.starts) || g.starts[id] == g.starts[id+1] {
		return nil
	}
	start, end := g.starts[id], g.starts[id+1]
	return g.values[start:end:end]
}
