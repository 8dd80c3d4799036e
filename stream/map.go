package stream

import "github.com/weirstream/weir/internal/flow"

// Map replaces each record with f of it.
func (s Stream[T]) Map[U any](f func(T) U) Stream[U] {
	return Stream[U]{flow.Map(s.out, flow.NewSite("Map"), f)}
}

// MapToPair replaces each record with a key and a value.
func (s Stream[T]) MapToPair[K comparable, V any](f func(T) (K, V)) Keyed[K, V] {
	return keyedOf(flow.MapToPair(s.out, flow.NewSite("MapToPair"), f))
}

// FlatMap replaces each record with any number of records.
func (s Stream[T]) FlatMap[U any](f func(T) []U) Stream[U] {
	return Stream[U]{flow.FlatMap(s.out, flow.NewSite("FlatMap"), func(results []U, record T) []U { return append(results, f(record)...) })}
}

// FlatMapAppend is FlatMap with no allocation: f appends its results to the
// slice that it is given, as text.AppendWords does, and must not keep it.
func (s Stream[T]) FlatMapAppend[U any](f func([]U, T) []U) Stream[U] {
	return Stream[U]{flow.FlatMap(s.out, flow.NewSite("FlatMapAppend"), f)}
}

// MapPartitions replaces records a chunk of up to 512 at a time, for work with a
// cost for each call. The chunk is f's to change or keep. Where chunks begin and
// end differs from run to run.
func (s Stream[T]) MapPartitions[U any](f func(chunk []T) []U) Stream[U] {
	return Stream[U]{flow.MapChunks(s.out, flow.NewSite("MapPartitions"), f)}
}

// TryMap is Map with a function that can fail. A record on which it fails goes,
// through reject, to the second stream, which must have a consumer. An error that
// is [Permanent] stops the job instead. For a function that needs a service, and so
// may fail through no fault of the record, use Lookup.
func (s Stream[T]) TryMap[U, E any](f func(T) (U, error), reject func(T, error) E) (results Stream[U], rejected Stream[E]) {
	results.out, rejected.out = flow.TryMap(s.out, flow.NewSite("TryMap"), f, reject)
	return results, rejected
}

// Filter keeps the records for which keep is true.
func (s Stream[T]) Filter(keep func(T) bool) Stream[T] {
	return Stream[T]{flow.Filter(s.out, flow.NewSite("Filter"), keep)}
}

// Filter keeps the pairs for which keep is true.
func (s Keyed[K, V]) Filter(keep func(Pair[K, V]) bool) Keyed[K, V] {
	kept := s.Stream.Filter(keep)
	kept.out.Node.Placement = s.out.Node.Placement
	return Keyed[K, V]{kept}
}

// MapValues replaces each pair's value with f of it.
func (s Keyed[K, V]) MapValues[W any](f func(V) W) Keyed[K, W] {
	return keyedOf(flow.MapValues(s.pairs(), flow.NewSite("MapValues"), f))
}

// FlatMapValues replaces each pair with one for each value that f gives.
func (s Keyed[K, V]) FlatMapValues[W any](f func(V) []W) Keyed[K, W] {
	results := flow.FlatMap(s.out, flow.NewSite("FlatMapValues"), func(pairs []Pair[K, W], pair Pair[K, V]) []Pair[K, W] {
		for _, value := range f(pair.Value) {
			pairs = append(pairs, Pair[K, W]{pair.Key, value})
		}
		return pairs
	})
	results.Node.Placement = s.out.Node.Placement
	return Keyed[K, W]{Stream[Pair[K, W]]{results}}
}

// Keys replaces each pair with its key.
func (s Keyed[K, V]) Keys() Stream[K] {
	return Stream[K]{flow.Map(s.out, flow.NewSite("Keys"), func(pair Pair[K, V]) K { return pair.Key })}
}

// Values replaces each pair with its value.
func (s Keyed[K, V]) Values() Stream[V] {
	return Stream[V]{flow.Map(s.out, flow.NewSite("Values"), func(pair Pair[K, V]) V { return pair.Value })}
}

// Union gives the records of this stream and then those of the others, which
// must emit with the same period.
func (s Stream[T]) Union(others ...Stream[T]) Stream[T] {
	nodes := []*flow.Node{s.out.Node}
	for _, other := range others {
		nodes = append(nodes, other.out.Node)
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
