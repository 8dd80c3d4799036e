package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/engine"
)

// Union gives the records of this stream and then those of the others, which
// must emit with the same period.
func (s Stream[T]) Union(others ...Stream[T]) Stream[T] {
	nodes := []*node[T]{s.node}
	for _, other := range others {
		nodes = append(nodes, other.node)
	}
	return Stream[T]{union(newSite("Union"), nodes...)}
}

func union[T any](site *engine.Site, nodes ...*node[T]) *node[T] {
	job, result := nodes[0].job, follow[T](nodes[0], site)
	result.branches, result.spread = 0, nodes[0].spread
	for _, in := range nodes {
		result.cadence, result.timed = meet(job, site, result.cadence, in), result.timed && in.timed
		if in.sources == nil {
			result.sources, result.origin = nil, in.origin
		} else if result.sources != nil {
			result.sources = slices.Compact(slices.Sorted(slices.Values(slices.Concat(result.sources, in.sources))))
		}
		if in.spread != result.spread {
			result.spread = anywhere
		}
		first := result.branches
		result.branches += in.branches
		in.consume(site, func(lane *engine.Lane) func([]T) {
			emit := result.emitter(lane)
			return func(chunk []T) {
				lane.Order.Branch += first
				emit(chunk)
				lane.Order.Branch -= first
			}
		})
	}
	return result
}

// Union is [Stream.Union] for pairs.
func (s Keyed[K, V]) Union(others ...Keyed[K, V]) Keyed[K, V] {
	streams := make([]Stream[Pair[K, V]], len(others))
	for i, other := range others {
		streams[i] = other.Stream
	}
	return Keyed[K, V]{s.Stream.Union(streams...)}
}
