package flow

import (
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
)

// A Router splits chunks of pairs by stripe. Every router in a process sends a
// key to the same stripe. It is not safe for concurrent use.
type Router struct {
	hasher  table.Hasher
	indexes [][]int32 // by stripe
	part    erased.Slice
}

// NewRouter returns a router for the keys that a hasher takes.
func (g *Graph) NewRouter(hasher table.Hasher) *Router {
	return &Router{hasher: hasher.Clone(), indexes: make([][]int32, g.Stripes())}
}

// split returns, by stripe, the indexes of its pairs. They are good until the next call.
func (r *Router) split(pairs erased.Slice) [][]int32 {
	indexes := r.indexes
	for stripe := range indexes {
		indexes[stripe] = indexes[stripe][:0]
	}
	for i, stripe := range r.hasher.Stripes(table.KeysIn(pairs), len(indexes)) {
		indexes[stripe] = append(indexes[stripe], int32(i))
	}
	return indexes
}

// Route calls send with each stripe's part of a chunk, which may be empty.
func (r *Router) Route(chunk erased.Slice, send func(stripe int, part erased.Slice)) {
	if len(r.indexes) == 1 {
		send(0, chunk)
		return
	}
	for stripe, indexes := range r.split(chunk) {
		r.part = r.part.Sub(0, 0).Pick(chunk, indexes)
		send(stripe, r.part)
	}
}

// Stripes hold a batch's pairs, with a buffer for each stripe. They join the work
// that is done as records arrive to the work that is done by key after the seal.
type Stripes []*Buffer

// NewStripes returns empty stripes for pairs of a type.
func (g *Graph) NewStripes(pairs erased.Type) Stripes {
	return PerStripe(g, func() *Buffer { return g.newBuffer(pairs) })
}

// Sender returns the function by which a lane adds pairs.
func (s Stripes) Sender(lane *worker.Lane, router *Router) Consumer {
	add := func(stripe int, part erased.Slice) { s[stripe].add(lane, part) }
	return func(chunk erased.Slice) { router.Route(chunk, add) }
}

// IsEmpty reports whether a batch has no pairs.
func (s Stripes) IsEmpty(step *engine.Step) bool {
	return !slices.ContainsFunc(s, func(b *Buffer) bool { return b.Len(step) > 0 })
}

// Clear forgets a batch's pairs.
func (s Stripes) Clear(step *engine.Step) {
	for _, b := range s {
		b.Clear(step)
	}
}

// Scatter shuffles every pair of the node, first between shards and then between stripes.
func (n *Node) Scatter(site *worker.Site, hasher table.Hasher) Stripes {
	s := n.Graph.NewStripes(n.Type)
	n.ToOwners(site).hold(site, func(lane *worker.Lane) Consumer { return s.Sender(lane, n.Graph.NewRouter(hasher)) })
	return s
}

// Striped are stripes with the types of their pairs.
type Striped[K comparable, V any] struct{ Stripes Stripes }

// Scatter is [Node.Scatter].
func Scatter[K comparable, V any](in Of[Pair[K, V]], site *worker.Site) Striped[K, V] {
	return Striped[K, V]{in.Node.Scatter(site, table.NewHasher[K]())}
}

// Drain is [Buffer.Drain] for one stripe.
func Drain[K comparable, V any](step *engine.Step, s Striped[K, V], stripe int, consume func([]Pair[K, V])) {
	s.Stripes[stripe].Drain(step, func(chunk erased.Slice) { consume(erased.As[Pair[K, V]](chunk)) })
}

// PerStripe returns a value from create for each stripe.
func PerStripe[T any](g *Graph, create func() T) []T {
	values := make([]T, g.Stripes())
	for i := range values {
		values[i] = create()
	}
	return values
}

// A Split is some pairs, and the stripe of each.
type Split struct {
	stripes int
	parts   []erased.Slice
	offsets [][][]int32 // by part and stripe
}

// Split finds the stripes of pairs, and leaves them where they are.
func (g *Graph) Split(step *engine.Step, hasher table.Hasher, pairs erased.Slice) Split {
	s := Split{stripes: g.Stripes(), parts: slices.Collect(pairs.Chunks(TaskSize))}
	s.offsets = make([][][]int32, len(s.parts))
	step.Parallel(len(s.parts), func(_ *worker.Lane, i int) { s.offsets[i] = g.NewRouter(hasher).split(s.parts[i]) })
	return s
}

// ByStripe passes each stripe its pairs, in order and in chunks. The place of the
// chunk's pair i among all the pairs is first+offsets[i], so results can be put back
// in the original order.
func (s Split) ByStripe(step *engine.Step, take func(lane *worker.Lane, stripe int, chunk erased.Slice, first int, offsets []int32)) {
	step.Parallel(s.stripes, func(lane *worker.Lane, stripe int) {
		var chunk erased.Slice
		for i, part := range s.parts {
			for some := range slices.Chunk(s.offsets[i][stripe], ChunkSize) {
				chunk = chunk.Sub(0, 0).Pick(part, some)
				take(lane, stripe, chunk, i*TaskSize, some)
			}
		}
	})
}
