package kafka

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A piece is a part of one partition, fetched but not yet decoded.
type piece struct {
	covers  stream.Range
	span    kafkawire.Span
	decoder *kafkawire.Decoder // Nil if the piece only notes a position.
	// ends, if they are set, are all that the piece holds. They keep their place
	// among the pieces, since a partition has caught up only once the job has it all.
	ends map[string]int64
}

// blockOf leaves all of a piece's decoding to the job's workers.
func blockOf[T any](p piece, decode func(*kafkawire.Record) (T, error), reject func(error)) stream.Block[T] {
	block := stream.Block[T]{Range: p.covers, Size: p.span.Size}
	if p.decoder == nil {
		return block
	}
	block.Slice = func(from, until int64) stream.Block[T] {
		return blockOf(piece{span: p.span.Slice(from, until), decoder: p.decoder}, decode, reject)
	}
	block.Decode = func(chunk []T, emit func([]T)) error {
		err := p.decoder.Decode(p.span, func(r *kafkawire.Record) {
			value, err := decode(r)
			if err != nil {
				reject(fmt.Errorf("kafka: partition %s, offset %d: %w", p.decoder.Partition, r.Offset, err))
			} else if chunk = append(chunk, value); len(chunk) == cap(chunk) {
				emit(chunk)
				chunk = chunk[:0]
			}
		})
		switch {
		case errors.Is(err, kafkawire.ErrTooLarge):
			return fmt.Errorf("kafka: %w; raise Config.MaxBatchBytes", err)
		case err != nil:
			return fmt.Errorf("kafka: %w; have another replica lead, or pass over the batch's offsets with `weir skip`", err)
		case len(chunk) > 0:
			emit(chunk)
		}
		return nil
	}
	return block
}
