// Package combine aggregates a batch as its records arrive. Each lane folds them
// into partial aggregates, and only those are shuffled and merged after the seal. A
// hot key therefore costs one partial aggregate for each worker.
package combine

import (
	"reflect"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// Funcs aggregate values of type V into an A. Add and Merge may change their first
// argument.
type Funcs[V, A any] struct {
	Create func(V) A
	Add    func(A, V) A
	Merge  func(A, A) A
}

// Reducing returns the functions that merge values with reduce.
func Reducing[V any](reduce func(V, V) V) Funcs[V, V] {
	return Funcs[V, V]{codec.Unshare[V](), reduce, reduce}
}

// A combiner has the few loops of an aggregation that must know its types. It works
// on tables of partial aggregates.
type combiner struct {
	pairs erased.Type // of a key and an aggregate
	// template is an empty table that copies its keys, and borrowing one that does not.
	template, borrowing *table.Index
	// refers says that a table may point into the blocks that its records came from.
	refers bool

	// add folds a chunk of input into a table.
	add func(lane *worker.Lane, t *table.Index, chunk erased.Slice)
	// merge folds partial aggregates into the entries with their IDs. It passes over
	// one whose ID is zero.
	merge func(t *table.Index, ids []table.ID, partials erased.Slice)
	// list sets pairs to a table's entries from an ID on.
	list func(t *table.Index, from table.ID, pairs erased.Slice)
}

func newCombiner[K comparable, V, A any](f Funcs[V, A]) *combiner {
	ownKey, keyRefers := keyOwner[K]()
	return &combiner{
		pairs:     erased.TypeOf[flow.Pair[K, A]](),
		template:  table.Scratch[K, A](ownKey).Index,
		borrowing: table.Scratch[K, A](table.Borrow).Index,
		refers:    keyRefers || erased.Refers(reflect.TypeFor[A]()),
		add: func(_ *worker.Lane, t *table.Index, chunk erased.Slice) {
			fold(table.Table[K, A]{Index: t}, t.Insert(table.KeysIn(chunk)), erased.As[flow.Pair[K, V]](chunk), f.Create, f.Add)
		},
		merge: func(t *table.Index, ids []table.ID, chunk erased.Slice) {
			entries, partials := table.Table[K, A]{Index: t}.Entries(), erased.As[flow.Pair[K, A]](chunk)
			for i, id := range ids {
				if id < 0 {
					entries[-id].Value = partials[i].Value
				} else if id > 0 {
					entries[id].Value = f.Merge(entries[id].Value, partials[i].Value)
				}
			}
		},
		list: func(index *table.Index, from table.ID, chunk erased.Slice) {
			t, pairs := table.Table[K, A]{Index: index}, erased.As[flow.Pair[K, A]](chunk)
			for i := range pairs {
				id := from + table.ID(i)
				pairs[i] = flow.Pair[K, A]{t.Key(id), *t.At(id)}
			}
		},
	}
}

// fold adds a chunk's values to the entries with their IDs.
func fold[K comparable, V, A any](t table.Table[K, A], ids []table.ID, chunk []flow.Pair[K, V], create func(V) A, add func(A, V) A) {
	entries := t.Entries()
	chunk = chunk[:len(ids)]
	for i, id := range ids {
		if id < 0 {
			entries[-id].Value = create(chunk[i].Value)
		} else {
			sum := &entries[id].Value
			*sum = add(*sum, chunk[i].Value)
		}
	}
}

// keyOwner returns the function by which a table copies a key, which is nil if the
// table can do that itself. Refers says that keys cannot be copied.
func keyOwner[K comparable]() (own func(K) K, refers bool) {
	if t := reflect.TypeFor[K](); !erased.Refers(t) || t.Kind() == reflect.String {
		return nil, false
	}
	keys, err := codec.ForKey[K]()
	if err != nil {
		return nil, true
	}
	return keys.Clone, false
}

// merging returns a combiner whose input is c's partial aggregates.
func (c combiner) merging() *combiner {
	c.add = func(_ *worker.Lane, t *table.Index, partials erased.Slice) { c.mergeInto(t, partials) }
	return &c
}

func (c *combiner) mergeInto(t *table.Index, partials erased.Slice) {
	c.merge(t, t.Insert(table.KeysIn(partials)), partials)
}

// addAndCharge folds a chunk into a table, and charges the budget.
func (c *combiner) addAndCharge(lane *worker.Lane, t *table.Index, chunk erased.Slice) {
	bytes, keys := t.Bytes(), t.Len()
	c.add(lane, t, chunk)
	lane.Held.Bytes += t.Bytes() - bytes
	lane.Held.Keys += t.Len() - keys
	lane.Held.Block = lane.Held.Block || c.refers
}

// send passes a table's entries, from one ID up to another, to consume in chunks.
func (c *combiner) send(t *table.Index, from, until int, consume flow.Consumer) {
	size := max(min(until-from, flow.ChunkSize), 0)
	for chunk := erased.Make(c.pairs, size, size); from < until; from += size {
		chunk = chunk.Sub(0, min(size, until-from))
		c.list(t, table.ID(from), chunk)
		consume(chunk)
	}
}

// drain moves all of a table's entries to consume.
func (c *combiner) drain(t *table.Index, consume flow.Consumer) {
	c.send(t, 1, t.Bound(), consume)
	t.Reset()
}

// onLanes has each lane fold a node's records into a table of its own. It returns
// a function that gives the tables of a batch.
func (c *combiner) onLanes(in *flow.Node, site *worker.Site) func(*engine.Step) []*table.Index {
	byLane := make([]*table.Index, in.Graph.Lanes())
	in.Consume(site, func(lane *worker.Lane) flow.Consumer {
		partials := c.template.Empty()
		byLane[lane.Index] = partials
		return func(chunk erased.Slice) { c.addAndCharge(lane, partials, chunk) }
	})
	return func(step *engine.Step) (tables []*table.Index) {
		for _, lane := range step.Lanes {
			if t := byLane[lane.Index]; t != nil {
				tables = append(tables, t)
			}
		}
		return tables
	}
}

// beforeShuffle merges a shard's tables, two by two, into one, so that each key
// crosses the network once. A job that is one process leaves them as they are.
func (c *combiner) beforeShuffle(g *flow.Graph, step *engine.Step, tables []*table.Index) []*table.Index {
	if g.Shard.Alone() {
		return tables
	}
	return flow.MergeInPairs(step, tables, func(a, b *table.Index) *table.Index {
		c.drain(b, func(partials erased.Slice) { c.mergeInto(a, partials) })
		return a
	})
}

// Partials returns a batch's partial aggregates by stripe. A key may have several.
func Partials[K comparable, V, A any](in flow.Of[flow.Pair[K, V]], site *worker.Site, f Funcs[V, A]) flow.Striped[K, A] {
	return flow.Striped[K, A]{Stripes: newCombiner[K](f).partials(in.Node, site)}
}

// PartialsWith is Partials for an operator that folds each chunk into the table itself.
func PartialsWith[K comparable, V, A any](in flow.Of[flow.Pair[K, V]], site *worker.Site, add func(*worker.Lane, table.Table[K, A], []flow.Pair[K, V]), merge func(A, A) A) flow.Striped[K, A] {
	c := newCombiner[K](Funcs[V, A]{Merge: merge})
	c.add = func(lane *worker.Lane, t *table.Index, chunk erased.Slice) {
		add(lane, table.Table[K, A]{Index: t}, erased.As[flow.Pair[K, V]](chunk))
	}
	return flow.Striped[K, A]{Stripes: c.partials(in.Node, site)}
}

func (c *combiner) partials(in *flow.Node, site *worker.Site) flow.Stripes {
	tablesOf, partials := c.onLanes(in, site), in.StageOutput(site, c.pairs).Place(in.Placement)
	partials.Finish(func(step *engine.Step) {
		tables := c.beforeShuffle(in.Graph, step, tablesOf(step))
		step.Parallel(len(tables), func(lane *worker.Lane, i int) { c.drain(tables[i], partials.Emitter(lane)) })
	})
	return partials.Scatter(site, c.template.Hasher)
}
