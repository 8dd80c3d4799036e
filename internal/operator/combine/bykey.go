package combine

import (
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// ByKey returns one aggregate for each key of a batch.
func ByKey[K comparable, V, A any](in flow.Of[flow.Pair[K, V]], site *worker.Site, f Funcs[V, A]) flow.Of[flow.Pair[K, A]] {
	return flow.Of[flow.Pair[K, A]]{Node: newCombiner[K](f).byKey(in.Node, site)}
}

// byKey combines within each process, and then across them.
func (c *combiner) byKey(in *flow.Node, site *worker.Site) *flow.Node {
	partials := c.withinProcess(in, site)
	if in.IsPlaced(flow.WithOwner) || in.IsPlaced(flow.WithLeader) {
		return partials.Place(in.Placement)
	}
	return c.merging().withinProcess(partials.ToOwners(site), site).Place(flow.WithOwner)
}

// withinProcess merges the other lanes' tables into the largest, where it lies. Only
// the keys that the largest lacks are shuffled.
func (c *combiner) withinProcess(in *flow.Node, site *worker.Site) *flow.Node {
	g, tablesOf, result := in.Graph, c.onLanes(in, site), in.StageOutput(site, c.pairs)
	lacking, stripes := g.NewStripes(c.pairs), flow.PerStripe(g, c.borrowing.Empty)
	result.Finish(func(step *engine.Step) {
		tables := tablesOf(step)
		passOn := result.Emitter
		if len(tables) > 2 { // Several may have a key that the largest lacks.
			passOn = func(lane *worker.Lane) flow.Consumer { return lacking.Sender(lane, g.NewRouter(c.template.Hasher)) }
		}
		c.emitLargest(step, tables, result, passOn)
		if lacking.IsEmpty(step) {
			return
		}
		step.Parallel(len(stripes), func(lane *worker.Lane, i int) {
			lacking[i].Drain(step, func(partials erased.Slice) { c.mergeInto(stripes[i], partials) })
			c.drain(stripes[i], result.Emitter(lane))
		})
	})
	return result
}

// emitLargest empties tables. The keys of the largest go to result, with their whole
// aggregates, and the partial aggregates of other keys are passed on.
func (c *combiner) emitLargest(step *engine.Step, tables []*table.Index, result *flow.Node, passOn func(*worker.Lane) flow.Consumer) {
	if len(tables) == 0 {
		return
	}
	slices.SortFunc(tables, func(a, b *table.Index) int { return b.Len() - a.Len() })
	for _, other := range tables[1:] {
		c.scan(step, other, func(lane *worker.Lane) flow.Consumer { return c.mergeKnown(tables[0].View(), passOn(lane)) })
	}
	c.scan(step, tables[0], result.Emitter)
	step.Parallel(len(tables), func(_ *worker.Lane, i int) { tables[i].Reset() })
}

// scan passes a table's entries to consumers that start makes, on every worker.
func (c *combiner) scan(step *engine.Step, t *table.Index, start func(*worker.Lane) flow.Consumer) {
	size := max(flow.TaskSize, t.Len()/(4*len(step.Lanes))+1)
	step.Parallel((t.Len()+size-1)/size, func(lane *worker.Lane, i int) {
		c.send(t.View(), 1+i*size, min(1+(i+1)*size, t.Bound()), start(lane))
	})
}

// mergeKnown returns a consumer that merges partial aggregates into a table, and
// passes on those whose keys it lacks.
func (c *combiner) mergeKnown(t *table.Index, passOn flow.Consumer) flow.Consumer {
	var indexes []int32
	var unknown erased.Slice
	return func(partials erased.Slice) {
		ids := t.Find(table.KeysIn(partials))
		c.merge(t, ids, partials)
		indexes = indexes[:0]
		for i, id := range ids {
			if id == 0 {
				indexes = append(indexes, int32(i))
			}
		}
		unknown = unknown.Sub(0, 0).Pick(partials, indexes)
		passOn(unknown)
	}
}
