// Package batch has the operators that keep all of a batch's records until the
// seal, and nothing after it: grouping, joining, sorting and enriching.
package batch

import (
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// GroupByKey gives each key of a batch with all its values, in order.
func GroupByKey[K comparable, V any](in flow.Of[flow.Pair[K, V]], site *worker.Site) flow.Of[flow.Pair[K, []V]] {
	pairs, result := flow.Scatter(in, site), flow.StageOutput[flow.Pair[K, []V]](in.Node, site)
	tables := keySets[K](in.Node.Graph)
	result.Node.Place(flow.WithOwner).Finish(func(step *engine.Step) {
		flow.EachStripe(step, result, func(stripe int, out *flow.Output[flow.Pair[K, []V]]) {
			keys := tables[stripe]
			values := Group(step, pairs, stripe, keys.Index)
			for id := table.ID(1); int(id) < keys.Index.Bound(); id++ {
				out.Add(flow.Pair[K, []V]{keys.Key(id), values.Of(id)})
			}
			keys.Index.Reset()
		})
	})
	return result
}

// newKeySet returns a table for the keys of one batch, which it need not copy.
func newKeySet[K comparable]() table.Table[K, struct{}] {
	return table.Scratch[K, struct{}](table.Borrow)
}

func keySets[K comparable](g *flow.Graph) []table.Table[K, struct{}] {
	return flow.PerStripe(g, newKeySet[K])
}

// Groups holds a batch's values by the ID of their key, in order of arrival.
type Groups[V any] struct {
	values []V
	starts []int // by ID, with one more at the end
}

// Group empties one stripe of a shuffle, and adds its keys to a table.
func Group[K comparable, V any](step *engine.Step, pairs flow.Striped[K, V], stripe int, keys *table.Index) Groups[V] {
	n := pairs.Stripes[stripe].Len(step)
	if n == 0 {
		return Groups[V]{}
	}
	ids, arrived := make([]table.ID, 0, n), make([]V, 0, n)
	flow.Drain(step, pairs, stripe, func(chunk []flow.Pair[K, V]) {
		for i, id := range keys.Insert(table.KeysOf(chunk)) {
			ids, arrived = append(ids, id.Abs()), append(arrived, chunk[i].Value)
		}
	})

	// This is a counting sort, which fills each group from its end.
	g := Groups[V]{make([]V, n), groupEnds(ids, keys.Bound())}
	for i := n - 1; i >= 0; i-- {
		g.starts[ids[i]]--
		g.values[g.starts[ids[i]]] = arrived[i]
	}
	return g
}

// groupEnds returns where each ID's group would end if ids were sorted.
func groupEnds(ids []table.ID, bound int) []int {
	ends := make([]int, bound+1)
	for _, id := range ids {
		ends[id]++
	}
	for id := range bound {
		ends[id+1] += ends[id]
	}
	return ends
}

// Of returns a key's values, which are the caller's to keep, or nil.
func (g *Groups[V]) Of(id table.ID) []V {
	if int(id)+1 >= len(g.starts) || g.starts[id] == g.starts[id+1] {
		return nil
	}
	start, end := g.starts[id], g.starts[id+1]
	return g.values[start:end:end]
}
