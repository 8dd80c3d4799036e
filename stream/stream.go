package stream

import "slices"

// A Stream is a sequence of batches of records: Spark's DStream. Operators
// return new streams. A stream may have any number of consumers, and is still
// computed once.
type Stream[T any] struct{ node *node[T] }

// A Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// Keyed is a stream of pairs, with the operators that work by key. Keys are
// compared with ==.
type Keyed[K comparable, V any] struct{ Stream[Pair[K, V]] }

func keyed[K comparable, V any](n *node[Pair[K, V]]) Keyed[K, V] {
	return Keyed[K, V]{Stream[Pair[K, V]]{n}}
}

// Map replaces each record with f of it.
func (s Stream[T]) Map[U any](f func(T) U) Stream[U] {
	return Stream[U]{fuse(s.node, newSite("Map"), func(out *output[U], chunk []T) {
		results := out.resize(len(chunk))
		for i, record := range chunk {
			results[i] = f(record)
		}
	})}
}

// MapToPair replaces each record with a key and a value.
func (s Stream[T]) MapToPair[K comparable, V any](f func(T) (K, V)) Keyed[K, V] {
	return keyed(fuse(s.node, newSite("MapToPair"), func(out *output[Pair[K, V]], chunk []T) {
		pairs := out.resize(len(chunk))
		for i, record := range chunk {
			pair := &pairs[i]
			pair.Key, pair.Value = f(record)
		}
	}))
}

// FlatMap replaces each record with any number of records.
func (s Stream[T]) FlatMap[U any](f func(T) []U) Stream[U] {
	return Stream[U]{flatMap(s.node, "FlatMap", func(results []U, record T) []U { return append(results, f(record)...) })}
}

// FlatMapAppend is FlatMap with no allocation: f appends its results to the
// slice that it is given, as text.AppendWords does, and must not keep it.
func (s Stream[T]) FlatMapAppend[U any](f func([]U, T) []U) Stream[U] {
	return Stream[U]{flatMap(s.node, "FlatMapAppend", f)}
}

func flatMap[T, U any](in *node[T], operator string, f func([]U, T) []U) *node[U] {
	return fuse(in, newSite(operator), func(out *output[U], chunk []T) {
		results := out.records
		for _, record := range chunk {
			if results = f(results, record); len(results) >= chunkSize {
				out.emit(results)
				results = results[:0]
			}
		}
		out.records = results
	})
}

// Filter keeps the records for which keep is true.
func (s Stream[T]) Filter(keep func(T) bool) Stream[T] {
	return Stream[T]{fuse(s.node, newSite("Filter"), func(out *output[T], chunk []T) {
		kept := slices.Grow(out.records, len(chunk))
		for _, record := range chunk {
			if keep(record) {
				kept = append(kept, record)
			}
		}
		out.records = kept
	})}
}

// Filter keeps the pairs for which keep is true.
func (s Keyed[K, V]) Filter(keep func(Pair[K, V]) bool) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Filter(keep)}
}
