package stream

import (
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
)

// A router splits chunks of pairs by shard. Every router in a process sends a
// key to the same shard.
type router[K comparable, V any] struct {
	hasher table.Hasher[K]
	parts  [][]Pair[K, V] // by shard
}

func newRouter[K comparable, V any](job *Job) *router[K, V] {
	return &router[K, V]{table.NewHasher[K](), make([][]Pair[K, V], job.shards())}
}

func (r *router[K, V]) route(chunk []Pair[K, V], send func(shard int, part []Pair[K, V])) {
	if len(r.parts) == 1 {
		send(0, chunk)
		return
	}
	for i, shard := range r.hasher.Shards(table.KeysOf(chunk), len(r.parts)) {
		r.parts[shard] = append(r.parts[shard], chunk[i])
	}
	for shard, part := range r.parts {
		send(shard, part)
		r.parts[shard] = part[:0]
	}
}

// A shuffle holds a batch's pairs by shard. It is the seam between the work
// done as records arrive and the work done by key once the batch is sealed.
type shuffle[K comparable, V any] []buffer[Pair[K, V]]

func newShuffle[K comparable, V any](job *Job) shuffle[K, V] {
	s := make(shuffle[K, V], job.shards())
	for shard := range s {
		s[shard] = make(buffer[Pair[K, V]], job.lanes())
	}
	return s
}

// sender returns the function by which a lane adds pairs.
func (s shuffle[K, V]) sender(job *Job, lane *engine.Lane) func([]Pair[K, V]) {
	router := newRouter[K, V](job)
	send := func(shard int, part []Pair[K, V]) { s[shard].add(lane, part) }
	return func(chunk []Pair[K, V]) { router.route(chunk, send) }
}

func (s shuffle[K, V]) isEmpty(step *engine.Step) bool {
	return !slices.ContainsFunc(s, func(b buffer[Pair[K, V]]) bool { return b.len(step) > 0 })
}

func (s shuffle[K, V]) discard(step *engine.Step) {
	for _, b := range s {
		b.drain(step, func([]Pair[K, V]) {})
	}
}

// scatter shuffles every pair of a node.
func scatter[K comparable, V any](in *node[Pair[K, V]], site *engine.Site) shuffle[K, V] {
	s, charge := newShuffle[K, V](in.job), chargeFor[Pair[K, V]]()
	in.consume(site, func(lane *engine.Lane) func([]Pair[K, V]) {
		send := s.sender(in.job, lane)
		return func(chunk []Pair[K, V]) {
			charge(lane, len(chunk))
			send(chunk)
		}
	})
	return s
}

// combine folds the values of each key on each lane as they arrive, and
// shuffles only those partial results.
func combine[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A) shuffle[K, A] {
	tables := foldOnLanes(in, site, create, add)
	return shuffleAtSeal(in.job, site, func(lane int, out *output[Pair[K, A]]) {
		if tables[lane] != nil {
			empty(tables[lane], out)
		}
	})
}

// laneTables has the partial results of each lane that has had a record.
type laneTables[K comparable, A any] []*table.Table[K, A]

func foldOnLanes[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A) laneTables[K, A] {
	c, tables := newCombiner[K](create, add), make(laneTables[K, A], in.job.lanes())
	in.consume(site, func(lane *engine.Lane) func([]Pair[K, V]) {
		partials := table.New[K, A](nil)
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

// A combiner folds records as they arrive, and charges the budget for that.
type combiner[K comparable, V, A any] struct {
	create func(V) A
	add    func(A, V) A
	pins   bool
}

func newCombiner[K comparable, V, A any](create func(V) A, add func(A, V) A) combiner[K, V, A] {
	key := reflect.TypeFor[K]()
	return combiner[K, V, A]{create, add, codec.Refers(reflect.TypeFor[A]()) || codec.Refers(key) && key.Kind() != reflect.String} // the table copies strings
}

func (c *combiner[K, V, A]) fold(lane *engine.Lane, partials *table.Table[K, A], chunk []Pair[K, V]) {
	before := partials.Bytes()
	fold(partials, chunk, c.create, c.add)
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

// perShard returns a value from create for each of a job's shards.
func perShard[T any](job *Job, create func() T) []T {
	values := make([]T, job.shards())
	for i := range values {
		values[i] = create()
	}
	return values
}

// byShard passes each shard its pairs, in order and in chunks, with their places
// among all the pairs, so that results can be put back in that order.
func byShard[K comparable, V any](step *engine.Step, job *Job, pairs []Pair[K, V], take func(lane *engine.Lane, shard int, chunk []Pair[K, V], places []int)) {
	parts := slices.Collect(slices.Chunk(pairs, taskSize))
	places := make([][][]int, len(parts)) // by part and shard
	step.Parallel(len(parts), func(_ *engine.Lane, part int) {
		hasher, byShard := table.NewHasher[K](), make([][]int, job.shards())
		for i, shard := range hasher.Shards(table.KeysOf(parts[part]), job.shards()) {
			byShard[shard] = append(byShard[shard], part*taskSize+i)
		}
		places[part] = byShard
	})
	step.Parallel(job.shards(), func(lane *engine.Lane, shard int) {
		var chunk []Pair[K, V]
		for part := range parts {
			for some := range slices.Chunk(places[part][shard], chunkSize) {
				chunk = chunk[:0]
				for _, place := range some {
					chunk = append(chunk, pairs[place])
				}
				take(lane, shard, chunk, some)
			}
		}
	})
}
