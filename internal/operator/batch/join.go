package batch

import (
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// CoGroup calls f for each key in either node's batch, with its values in both. F
// adds pairs with that key to the output.
func CoGroup[K comparable, V, W, R any](left flow.Of[flow.Pair[K, V]], right flow.Of[flow.Pair[K, W]], site *worker.Site, f func(*flow.Output[flow.Pair[K, R]], K, []V, []W)) flow.Of[flow.Pair[K, R]] {
	lefts, rights, tables := flow.Scatter(left, site), flow.Scatter(right, site), keySets[K](left.Node.Graph)
	result := flow.StageOutput[flow.Pair[K, R]](left.Node, site)
	result.Node.Timing = left.Node.Meet(site, right.Node)
	result.Node.Place(flow.WithOwner).Finish(func(step *engine.Step) {
		flow.EachStripe(step, result, func(stripe int, out *flow.Output[flow.Pair[K, R]]) {
			keys := tables[stripe]
			vs, ws := Group(step, lefts, stripe, keys.Index), Group(step, rights, stripe, keys.Index)
			for id := range keys.Index.All() {
				f(out, keys.Key(id), vs.Of(id), ws.Of(id))
			}
			keys.Index.Reset()
		})
	})
	return result
}

// Outer says which unmatched values a join keeps.
type Outer struct{ Left, Right bool }

// Join gives f of every two values that have the same key. F is also told which of
// the two are present.
func Join[K comparable, V, W, R any](left flow.Of[flow.Pair[K, V]], right flow.Of[flow.Pair[K, W]], site *worker.Site, keep Outer, f func(V, bool, W, bool) R) flow.Of[flow.Pair[K, R]] {
	noLeft, noRight := make([]V, 1), make([]W, 1)
	return CoGroup(left, right, site, func(out *flow.Output[flow.Pair[K, R]], key K, vs []V, ws []W) {
		hasLeft, hasRight := vs != nil, ws != nil
		if !hasRight && keep.Left {
			ws = noRight
		}
		if !hasLeft && keep.Right {
			vs = noLeft
		}
		for _, v := range vs {
			for _, w := range ws {
				out.Add(flow.Pair[K, R]{key, f(v, hasLeft, w, hasRight)})
			}
		}
	})
}
