// Package sink writes a stream's records to any io.Writer, or to a file for
// each batch.
//
// A writer cannot take a write back, so a failed write ends the run, and the
// batch that was being written at a crash is written again by the next run.
package sink

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/weirstream/weir/stream"
)

// Text writes a line for each record: format's result as it is, and a newline.
func Text[T any](w io.Writer, format func(T) string) stream.Sink[T] {
	out := newBuffer(w)
	return lines[T]{out, func(record T) error {
		_, _ = out.WriteString(format(record)) // A bufio.Writer returns the error again at the next write.
		return out.WriteByte('\n')
	}}
}

// JSONLines writes each record as a line of JSON. Name the record type, as in
// sink.JSONLines[Order](w).
func JSONLines[T any](w io.Writer) stream.Sink[T] {
	out := newBuffer(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return lines[T]{out, func(record T) error { return encoder.Encode(record) }}
}

func newBuffer(w io.Writer) *bufio.Writer { return bufio.NewWriterSize(w, 64<<10) }

type lines[T any] struct {
	out   *bufio.Writer
	write func(T) error
}

func (l lines[T]) Write(_ context.Context, batch stream.Batch[T]) error {
	for i, record := range batch.Records {
		if err := l.write(record); err != nil {
			return stream.Permanent(fmt.Errorf("sink: record %d of %d: %w", i+1, len(batch.Records), err))
		}
	}
	return stream.Permanent(l.out.Flush())
}
