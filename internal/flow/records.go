package flow

import (
	"iter"
	"reflect"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
)

// Decode calls read until data is used up, and passes the records to consume in chunks.
func Decode(data []byte, t erased.Type, read func(*codec.Reader, reflect.Value), consume Consumer) error {
	size := min(ChunkSize, len(data)) // Each record takes at least a byte.
	chunk := erased.Make(t, size, size)
	records, r := chunk.Reflect(), codec.Reader{Bytes: data}
	for r.More() {
		n := 0
		for n < size && r.More() {
			read(&r, records.Index(n))
			if r.Err == nil {
				n++
			}
		}
		consume(chunk.Sub(0, n))
		chunk.Clear()
	}
	return r.Err
}

// DecodeAll returns all the records that a codec has written to data.
func DecodeAll(data []byte, t erased.Type, c *codec.Untyped) (records erased.Slice, err error) {
	err = Decode(data, t, c.Read, func(chunk erased.Slice) { records = records.Append(chunk) })
	return records, err
}

// Runs yields the bounds of each run of records for which key gives the same result.
func Runs[T any, K comparable](records []T, key func(*T) K) iter.Seq2[int, int] {
	return func(yield func(from, until int) bool) {
		for from := 0; from < len(records); {
			until, first := from+1, key(&records[from])
			for until < len(records) && key(&records[until]) == first {
				until++
			}
			if !yield(from, until) {
				return
			}
			from = until
		}
	}
}

// MergeInPairs merges parts two by two, in parallel, until the first has them all.
func MergeInPairs[T any](step *engine.Step, parts []T, merge func(a, b T) T) []T {
	for len(parts) > 1 {
		half := (len(parts) + 1) / 2
		step.Parallel(len(parts)-half, func(_ *worker.Lane, i int) { parts[i] = merge(parts[i], parts[half+i]) })
		parts = parts[:half]
	}
	return parts
}
