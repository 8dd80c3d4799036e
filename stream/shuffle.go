package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/table"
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
		b.clear(step)
	}
}

// scatter shuffles every pair of a node, first between processes and then within.
func scatter[K comparable, V any](in *node[Pair[K, V]], site *engine.Site) shuffle[K, V] {
	s, charge := newShuffle[K, V](in.job), chargeFor[Pair[K, V]]()
	toOwners(in, site).consume(site, func(lane *engine.Lane) func([]Pair[K, V]) {
		send := s.sender(in.job, lane)
		return func(chunk []Pair[K, V]) {
			charge(lane, len(chunk))
			send(chunk)
		}
	})
	return s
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
