package stream

import (
	"reflect"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// combine folds the values of each key on each lane as they arrive, and
// shuffles only those partial results.
func combine[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, f folder[K, V, A], merge func(A, A) A) striped[K, A] {
	lanes := foldOnLanes(in, site, f)
	return shuffleAtSeal(in, site, func(step *engine.Step, send sender[Pair[K, A]]) {
		tables := lanes.of(step)
		if !in.job.shard.Alone() {
			tables = mergeTables(step, tables, merge)
		}
		step.Parallel(len(tables), func(lane *engine.Lane, i int) {
			out := send(lane)
			empty(tables[i], out)
			out.flush()
		})
	})
}

// mergeTables merges tables two by two into the first, so that a key crosses the
// network once.
func mergeTables[K comparable, A any](step *engine.Step, tables []*table.Table[K, A], merge func(A, A) A) []*table.Table[K, A] {
	for len(tables) > 1 {
		half := (len(tables) + 1) / 2
		step.Parallel(len(tables)-half, func(_ *engine.Lane, i int) {
			out := &output[Pair[K, A]]{emit: func(chunk []Pair[K, A]) { fold(tables[i], chunk, identity, merge) }}
			empty(tables[half+i], out)
			out.flush()
		})
		tables = tables[:half]
	}
	return tables
}

// laneTables has the partial results of each lane that has had a record.
type laneTables[K comparable, A any] []*table.Table[K, A]

func foldOnLanes[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, f folder[K, V, A]) laneTables[K, A] {
	c, tables := newCombiner(f), make(laneTables[K, A], in.job.lanes())
	in.consume(site, func(lane *engine.Lane) func([]Pair[K, V]) {
		partials := table.Scratch[K, A](c.ownKey)
		tables[lane.Index] = partials
		return func(chunk []Pair[K, V]) { c.fold(lane, partials, chunk) }
	})
	return tables
}

func (l laneTables[K, A]) of(step *engine.Step) (tables []*table.Table[K, A]) {
	for _, lane := range step.Lanes {
		if l[lane.Index] != nil {
			tables = append(tables, l[lane.Index])
		}
	}
	return tables
}

// A sender returns the output by which a lane passes records on.
type sender[T any] func(*engine.Lane) *output[T]

// shuffleAtSeal shuffles the partial results of a node, which drain sends once a
// batch is sealed.
func shuffleAtSeal[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, drain func(*engine.Step, sender[Pair[K, A]])) striped[K, A] {
	partials := newNode[Pair[K, A]](in.job, site, in.cadence).at(in.spread)
	partials.finishWith(site, func(step *engine.Step) { drain(step, partials.output) })
	return scatter(partials, site)
}

// A folder adds a chunk that is passing down a lane to a table.
type folder[K comparable, V, A any] func(*engine.Lane, *table.Table[K, A], []Pair[K, V])

func folding[K comparable, V, A any](create func(V) A, add func(A, V) A) folder[K, V, A] {
	return func(_ *engine.Lane, t *table.Table[K, A], chunk []Pair[K, V]) { fold(t, chunk, create, add) }
}

// A combiner folds records as they arrive, and charges the budget for that.
type combiner[K comparable, V, A any] struct {
	folder folder[K, V, A]
	ownKey func(K) K
	hold   func(*engine.Lane, int)
	pins   bool
}

func newCombiner[K comparable, V, A any](f folder[K, V, A]) combiner[K, V, A] {
	c := combiner[K, V, A]{folder: f, hold: (*engine.Lane).HoldTable, pins: codec.Refers(reflect.TypeFor[A]())}
	if key := reflect.TypeFor[K](); codec.Refers(key) && key.Kind() != reflect.String { // the table copies strings itself
		if keys, err := codec.ForKey[K](); err == nil {
			c.ownKey = keys.Clone
		} else {
			c.pins = true
		}
	}
	return c
}

func (c *combiner[K, V, A]) fold(lane *engine.Lane, partials *table.Table[K, A], chunk []Pair[K, V]) {
	before := partials.Bytes()
	c.folder(lane, partials, chunk)
	c.hold(lane, partials.Bytes()-before)
	if c.pins {
		lane.Pin()
	}
}

// fold adds a chunk's values to those of their keys.
func fold[K comparable, V, A any](t *table.Table[K, A], chunk []Pair[K, V], create func(V) A, add func(A, V) A) {
	ids := t.Insert(table.KeysOf(chunk))
	chunk = chunk[:len(ids)]
	for i, id := range ids {
		if id < 0 {
			*t.At(-id) = create(chunk[i].Value)
		} else {
			sum := t.At(id)
			*sum = add(*sum, chunk[i].Value)
		}
	}
}

// empty moves a table's entries to an output.
func empty[K comparable, V any](t *table.Table[K, V], out *output[Pair[K, V]]) {
	for id, value := range t.All() {
		out.add(Pair[K, V]{t.Key(id), *value})
	}
	t.Reset()
}
