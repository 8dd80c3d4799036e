package flow

import (
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/retry"
)

// Fuse adds an operator that works on a chunk at a time, on the lane that made the
// chunk. Apply adds any number of results to the output. On event time it is given
// the records of one time at once, so that its results can take that time.
func Fuse[T, U any](in Of[T], site *worker.Site, apply func(out *Output[U], chunk []T)) Of[U] {
	return fuseChunks(in, site, in.Node.Timed, apply)
}

// fuseChunks splits each chunk into runs of one time only if byTime is set. An operator
// that makes one result of each record does not need that, as the times stay in line.
func fuseChunks[T, U any](in Of[T], site *worker.Site, byTime bool, apply func(out *Output[U], chunk []T)) Of[U] {
	result := Of[U]{in.Node.FusedOutput(site, erased.TypeOf[U]())}
	in.Node.Consume(site, func(lane *worker.Lane) Consumer {
		out := NewOutput(result, lane)
		return func(chunk erased.Slice) {
			for records, times := erased.As[T](chunk), lane.Times; len(records) > 0; {
				n := len(records)
				if byTime {
					n = leadingEqual(times[:n])
					out.port.setTime(len(out.Records), times[0])
					times = times[n:]
				}
				apply(out, records[:n])
				records = records[n:]
			}
			out.Flush()
		}
	})
	return result
}

// leadingEqual returns how many of the times equal the first, without a break.
func leadingEqual(times []int64) int {
	n := 1
	for n < len(times) && times[n] == times[0] {
		n++
	}
	return n
}

// Map replaces each record with f of it.
func Map[T, U any](in Of[T], site *worker.Site, f func(T) U) Of[U] {
	return fuseChunks(in, site, false, func(out *Output[U], chunk []T) {
		results := Resize(out, len(chunk))
		for i, record := range chunk {
			results[i] = f(record)
		}
	})
}

// MapToPair replaces each record with a key and a value.
func MapToPair[T, K, V any](in Of[T], site *worker.Site, f func(T) (K, V)) Of[Pair[K, V]] {
	return fuseChunks(in, site, false, func(out *Output[Pair[K, V]], chunk []T) {
		pairs := Resize(out, len(chunk))
		for i, record := range chunk {
			pair := &pairs[i]
			pair.Key, pair.Value = f(record)
		}
	})
}

// MapValues replaces each pair's value with f of it. Keys stay on their shards.
func MapValues[K, V, W any](in Of[Pair[K, V]], site *worker.Site, f func(V) W) Of[Pair[K, W]] {
	result := fuseChunks(in, site, false, func(out *Output[Pair[K, W]], chunk []Pair[K, V]) {
		pairs := Resize(out, len(chunk))
		for i := range chunk {
			pairs[i] = Pair[K, W]{chunk[i].Key, f(chunk[i].Value)}
		}
	})
	result.Node.Placement = in.Node.Placement
	return result
}

// Stamp replaces each record of a timed node with itself and its time.
func Stamp[T any](in Of[T], site *worker.Site) Of[Stamped[T]] {
	return fuseChunks(in, site, false, func(out *Output[Stamped[T]], chunk []T) {
		results, times := Resize(out, len(chunk)), out.Lane.Times[:len(chunk)]
		for i, record := range chunk {
			results[i] = Stamped[T]{times[i], record}
		}
	})
}

// FlatMap replaces each record with those that f appends.
func FlatMap[T, U any](in Of[T], site *worker.Site, f func([]U, T) []U) Of[U] {
	return Fuse(in, site, func(out *Output[U], chunk []T) {
		results := out.Records
		for _, record := range chunk {
			results = f(results, record)
			if len(results) >= ChunkSize {
				out.Records = results
				out.Flush()
				results = out.Records
			}
		}
		out.Records = results
	})
}

// MapChunks replaces each chunk with what f returns for a copy of it.
func MapChunks[T, U any](in Of[T], site *worker.Site, f func([]T) []U) Of[U] {
	return Fuse(in, site, func(out *Output[U], chunk []T) {
		results := f(slices.Clone(chunk))
		if out.port.hasTimes { // The results of many times share a chunk.
			for _, result := range results {
				out.Add(result)
			}
		} else {
			out.port.emit(erased.Of(results))
		}
	})
}

// Filter keeps the records for which keep is true.
func Filter[T any](in Of[T], site *worker.Site, keep func(T) bool) Of[T] {
	return Fuse(in, site, func(out *Output[T], chunk []T) {
		kept := out.Records
		for _, record := range chunk {
			if keep(record) {
				kept = append(kept, record)
			}
		}
		out.Records = kept
	})
}

// TryMap is Map with a function that can fail. A record on which it fails goes,
// through reject, to the second node, unless the error is permanent.
func TryMap[T, U, E any](in Of[T], site *worker.Site, f func(T) (U, error), reject func(T, error) E) (Of[U], Of[E]) {
	rejected := in.Node.FusedOutput(site, erased.TypeOf[E]())
	rejected.Timed, rejected.Outlet = false, DeadLetters
	results := Fuse(in, site, func(out *Output[U], chunk []T) {
		var dead []E
		for _, record := range chunk {
			switch result, err := f(record); {
			case err == nil:
				out.Add(result)
			case retry.IsPermanent(err):
				out.Lane.Fail(err)
				return
			default:
				dead = append(dead, reject(record, err))
			}
		}
		rejected.Emitter(out.Lane)(erased.Of(dead))
	})
	rejected.NeedConsumer("its dead letters would be lost unseen; write or count them, or drop bad records with FlatMap")
	return results, Of[E]{rejected}
}
