package stream

import (
	"reflect"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
)

// combine folds the values of each key on each lane as they arrive, and
// shuffles only those partial results.
func combine[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, f folder[K, V, A]) shuffle[K, A] {
	tables := foldOnLanes(in, site, f)
	return shuffleAtSeal(in.job, site, func(lane int, out *output[Pair[K, A]]) {
		if tables[lane] != nil {
			empty(tables[lane], out)
		}
	})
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

// shuffleAtSeal shuffles what drain takes from each lane once a batch is sealed.
func shuffleAtSeal[K comparable, A any](job *Job, site *engine.Site, drain func(lane int, out *output[Pair[K, A]])) shuffle[K, A] {
	s := newShuffle[K, A](job)
	job.barrier(site, func(step *engine.Step) {
		step.Parallel(len(step.Lanes), func(lane *engine.Lane, i int) {
			out := &output[Pair[K, A]]{emit: s.sender(job, lane)}
			drain(step.Lanes[i].Index, out)
			out.flush()
		})
	})
	return s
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
	pins   bool
}

func newCombiner[K comparable, V, A any](f folder[K, V, A]) combiner[K, V, A] {
	c := combiner[K, V, A]{folder: f, pins: codec.Refers(reflect.TypeFor[A]())}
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
	lane.Hold(partials.Bytes() - before)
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
