package flow

import (
	"iter"
	"reflect"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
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

// Runs cuts records wherever the result of key changes.
func Runs[T any, K comparable](records []T, key func(T) K) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(records) > 0 {
			n, first := 1, key(records[0])
			for n < len(records) && key(records[n]) == first {
				n++
			}
			if !yield(records[:n]) {
				return
			}
			records = records[n:]
		}
	}
}
