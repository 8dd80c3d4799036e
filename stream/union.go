package stream

import "github.com/weirstream/weir/internal/engine"

// Union gives the records of this stream and then those of the others, which
// must emit with the same period.
func (s Stream[T]) Union(others ...Stream[T]) Stream[T] {
	job, site := s.node.job, newSite("Union")
	result := newNode[T](job, s.node.cadence)
	result.branches = 0
	for _, in := range append([]Stream[T]{s}, others...) {
		result.cadence = meet(job, site, result.cadence, in.node)
		first := result.branches
		result.branches += in.node.branches
		in.node.consume(site, func(lane *engine.Lane) func([]T) {
			emit := result.emitter(lane)
			return func(chunk []T) {
				lane.Order.Branch += first
				emit(chunk)
				lane.Order.Branch -= first
			}
		})
	}
	return Stream[T]{result}
}

// Union is [Stream.Union] for pairs.
func (s Keyed[K, V]) Union(others ...Keyed[K, V]) Keyed[K, V] {
	streams := make([]Stream[Pair[K, V]], len(others))
	for i, other := range others {
		streams[i] = other.Stream
	}
	return Keyed[K, V]{s.Stream.Union(streams...)}
}
