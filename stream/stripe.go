package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// A router splits chunks of pairs by stripe. Every router in a process sends a
// key to the same stripe.
type router[K comparable, V any] struct {
	hasher table.Hasher[K]
	parts  [][]Pair[K, V] // by stripe
}

func newRouter[K comparable, V any](job *Job) *router[K, V] {
	return &router[K, V]{table.NewHasher[K](), make([][]Pair[K, V], job.stripes())}
}

func (r *router[K, V]) route(chunk []Pair[K, V], send func(stripe int, part []Pair[K, V])) {
	if len(r.parts) == 1 {
		send(0, chunk)
		return
	}
	for i, stripe := range r.hasher.Stripes(table.KeysOf(chunk), len(r.parts)) {
		r.parts[stripe] = append(r.parts[stripe], chunk[i])
	}
	for stripe, part := range r.parts {
		send(stripe, part)
		r.parts[stripe] = part[:0]
	}
}

// A striped holds a batch's pairs by stripe. It is the seam between the work
// done as records arrive and the work done by key once the batch is sealed.
type striped[K comparable, V any] []buffer[Pair[K, V]]

func newStriped[K comparable, V any](job *Job) striped[K, V] {
	s := make(striped[K, V], job.stripes())
	for stripe := range s {
		s[stripe] = make(buffer[Pair[K, V]], job.lanes())
	}
	return s
}

// sender returns the function by which a lane adds pairs.
func (s striped[K, V]) sender(job *Job, lane *engine.Lane) func([]Pair[K, V]) {
	router := newRouter[K, V](job)
	send := func(stripe int, part []Pair[K, V]) { s[stripe].add(lane, part) }
	return func(chunk []Pair[K, V]) { router.route(chunk, send) }
}

func (s striped[K, V]) isEmpty(step *engine.Step) bool {
	return !slices.ContainsFunc(s, func(b buffer[Pair[K, V]]) bool { return b.len(step) > 0 })
}

func (s striped[K, V]) discard(step *engine.Step) {
	for _, b := range s {
		b.clear(step)
	}
}

// scatter shuffles every pair of a node, first between processes and then within.
func scatter[K comparable, V any](in *node[Pair[K, V]], site *engine.Site) striped[K, V] {
	s, charge := newStriped[K, V](in.job), chargeFor[Pair[K, V]]()
	toOwners(in, site).consume(site, func(lane *engine.Lane) func([]Pair[K, V]) {
		send := s.sender(in.job, lane)
		return func(chunk []Pair[K, V]) {
			charge(lane, len(chunk))
			send(chunk)
		}
	})
	return s
}

// perStripe returns a value from create for each of a job's stripes.
func perStripe[T any](job *Job, create func() T) []T {
	values := make([]T, job.stripes())
	for i := range values {
		values[i] = create()
	}
	return values
}

// byStripe passes each stripe its pairs, in order and in chunks, with their places
// among all the pairs, so that results can be put back in that order.
func byStripe[K comparable, V any](step *engine.Step, job *Job, pairs []Pair[K, V], take func(lane *engine.Lane, stripe int, chunk []Pair[K, V], places []int)) {
	parts := slices.Collect(slices.Chunk(pairs, taskSize))
	places := make([][][]int, len(parts)) // by part and stripe
	step.Parallel(len(parts), func(_ *engine.Lane, part int) {
		hasher, byStripe := table.NewHasher[K](), make([][]int, job.stripes())
		for i, stripe := range hasher.Stripes(table.KeysOf(parts[part]), job.stripes()) {
			byStripe[stripe] = append(byStripe[stripe], part*taskSize+i)
		}
		places[part] = byStripe
	})
	step.Parallel(job.stripes(), func(lane *engine.Lane, stripe int) {
		var chunk []Pair[K, V]
		for part := range parts {
			for some := range slices.Chunk(places[part][stripe], chunkSize) {
				chunk = chunk[:0]
				for _, place := range some {
					chunk = append(chunk, pairs[place])
				}
				take(lane, stripe, chunk, some)
			}
		}
	})
}
