package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/retry"
)

// Map replaces each record with f of it.
func (s Stream[T]) Map[U any](f func(T) U) Stream[U] {
	return Stream[U]{mapEach(s.node, newSite("Map"), f)}
}

// MapToPair replaces each record with a key and a value.
func (s Stream[T]) MapToPair[K comparable, V any](f func(T) (K, V)) Keyed[K, V] {
	return keyed(mapToPair(s.node, newSite("MapToPair"), f))
}

// FlatMap replaces each record with any number of records.
func (s Stream[T]) FlatMap[U any](f func(T) []U) Stream[U] {
	return Stream[U]{flatMap(s.node, newSite("FlatMap"), func(results []U, record T) []U { return append(results, f(record)...) })}
}

// FlatMapAppend is FlatMap with no allocation: f appends its results to the
// slice that it is given, as text.AppendWords does, and must not keep it.
func (s Stream[T]) FlatMapAppend[U any](f func([]U, T) []U) Stream[U] {
	return Stream[U]{flatMap(s.node, newSite("FlatMapAppend"), f)}
}

// MapPartitions replaces records a chunk of up to 512 at a time, for work with a
// cost for each call. The chunk is f's to change or keep. Where chunks begin and
// end differs from run to run.
func (s Stream[T]) MapPartitions[U any](f func(chunk []T) []U) Stream[U] {
	return Stream[U]{fuse(s.node, newSite("MapPartitions"), func(out *output[U], chunk []T) { out.emit(f(slices.Clone(chunk))) })}
}

// TryMap is Map with a function that can fail. A record on which it fails goes,
// through reject, to the second stream, which must have a consumer. An error that
// is [Permanent] stops the job instead. For a function that needs a service, and so
// may fail through no fault of the record, use Lookup.
func (s Stream[T]) TryMap[U, E any](f func(T) (U, error), reject func(T, error) E) (results Stream[U], rejected Stream[E]) {
	site := newSite("TryMap")
	bad := follow[E](s.node, site)
	bad.timed, bad.outlet = false, deadLetters
	good := fuse(s.node, site, func(out *output[U], chunk []T) {
		var dead []E
		for _, record := range chunk {
			switch result, err := f(record); {
			case err == nil:
				out.add(result)
			case retry.IsPermanent(err):
				out.lane.Fail(err)
				return
			default:
				dead = append(dead, reject(record, err))
			}
		}
		bad.emitter(out.lane)(dead)
	})
	bad.needConsumer(site, "its dead letters would be lost unseen; write or count them, or drop bad records with FlatMap")
	return Stream[U]{good}, Stream[E]{bad}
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
	return keyed(s.Stream.Filter(keep).node.at(s.node.spread))
}

// MapValues replaces each pair's value with f of it.
func (s Keyed[K, V]) MapValues[W any](f func(V) W) Keyed[K, W] {
	return keyed(mapValues(s.node, newSite("MapValues"), f))
}

// FlatMapValues replaces each pair with one for each value that f gives.
func (s Keyed[K, V]) FlatMapValues[W any](f func(V) []W) Keyed[K, W] {
	return keyed(flatMap(s.node, newSite("FlatMapValues"), func(pairs []Pair[K, W], pair Pair[K, V]) []Pair[K, W] {
		for _, value := range f(pair.Value) {
			pairs = append(pairs, Pair[K, W]{pair.Key, value})
		}
		return pairs
	}).at(s.node.spread))
}

// Keys replaces each pair with its key.
func (s Keyed[K, V]) Keys() Stream[K] {
	return Stream[K]{mapEach(s.node, newSite("Keys"), func(pair Pair[K, V]) K { return pair.Key })}
}

// Values replaces each pair with its value.
func (s Keyed[K, V]) Values() Stream[V] {
	return Stream[V]{mapEach(s.node, newSite("Values"), valueOf)}
}

func valueOf[K, V any](pair Pair[K, V]) V { return pair.Value }

func mapEach[T, U any](in *node[T], site *engine.Site, f func(T) U) *node[U] {
	return fuseEach(in, site, func(out *output[U], chunk []T) {
		results := out.resize(len(chunk))
		for i, record := range chunk {
			results[i] = f(record)
		}
	})
}

func mapToPair[T, K, V any](in *node[T], site *engine.Site, f func(T) (K, V)) *node[Pair[K, V]] {
	return fuseEach(in, site, func(out *output[Pair[K, V]], chunk []T) {
		pairs := out.resize(len(chunk))
		for i, record := range chunk {
			pair := &pairs[i]
			pair.Key, pair.Value = f(record)
		}
	})
}

func mapValues[K, V, W any](in *node[Pair[K, V]], site *engine.Site, f func(V) W) *node[Pair[K, W]] {
	return mapToPair(in, site, func(pair Pair[K, V]) (K, W) { return pair.Key, f(pair.Value) }).at(in.spread)
}

func flatMap[T, U any](in *node[T], site *engine.Site, f func([]U, T) []U) *node[U] {
	return fuse(in, site, func(out *output[U], chunk []T) {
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
