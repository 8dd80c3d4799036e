package stream

import "github.com/weirstream/weir/internal/flow"

// Union gives the records of this stream and then those of the others, which
// must emit with the same period.
func (s Stream[T]) Union(others ...Stream[T]) Stream[T] {
	nodes := []*flow.Node{s.in.Node}
	for _, other := range others {
		nodes = append(nodes, other.in.Node)
	}
	return Stream[T]{flow.Of[T]{Node: flow.Union(flow.NewSite("Union"), nodes...)}}
}

// Union is [Stream.Union] for pairs.
func (s Keyed[K, V]) Union(others ...Keyed[K, V]) Keyed[K, V] {
	streams := make([]Stream[Pair[K, V]], len(others))
	for i, other := range others {
		streams[i] = other.Stream
	}
	return Keyed[K, V]{s.Stream.Union(streams...)}
}
