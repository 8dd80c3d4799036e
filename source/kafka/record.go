package kafka

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A Record is one entry of a topic. Its bytes stay valid for ever, and must not
// be changed once [Value] has made a string of them.
type Record struct {
	Topic     string
	Partition int
	Offset    int64
	// Key is nil if it is null, which differs from empty.
	Key []byte
	// Value is nil if it is null, as in a tombstone.
	Value []byte
	// Headers are in the producer's order, and a key may repeat.
	Headers []Header
	// Time is the producer's timestamp, or the broker's in a topic set to
	// LogAppendTime. It is zero if there is none.
	Time time.Time
}

// A Header is one of a record's headers. Its Value is nil if it is null.
type Header = struct {
	Key   string
	Value []byte
}

// Value decodes a record as its value, without copying or allocating. A null
// value is "".
func Value(r Record) string { return kafkawire.String(r.Value) }

// Whole decodes a record as itself.
func Whole(r Record) Record { return r }

// A piece is a part of one partition, fetched but not yet decoded.
type piece struct {
	covers  stream.Range
	span    kafkawire.Span
	decoder *kafkawire.Decoder // Nil if the piece only notes a position.
}

// blockOf leaves all of a piece's decoding to the job's workers.
func blockOf[T any](p piece, decode func(Record) T) stream.Block[T] {
	block := stream.Block[T]{Range: p.covers, Size: p.span.Size}
	if p.decoder == nil {
		return block
	}
	block.Decode = func(chunk []T, emit func([]T)) error {
		err := p.decoder.Decode(p.span, func(r *kafkawire.Record) {
			if chunk = append(chunk, decode(Record(*r))); len(chunk) == cap(chunk) {
				emit(chunk)
				chunk = chunk[:0]
			}
		})
		switch {
		case errors.Is(err, kafkawire.ErrTooLarge):
			return fmt.Errorf("kafka: %w; raise Config.MaxBatchBytes", err)
		case err != nil:
			return fmt.Errorf("kafka: %w", err)
		case len(chunk) > 0:
			emit(chunk)
		}
		return nil
	}
	return block
}
