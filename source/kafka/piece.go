package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/retry"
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

// A decoder's error is [stream.Bad], [stream.Permanent], or else worth retrying.
type decoder[T any] func(context.Context, *kafkawire.Record) (T, error)

// A retrier is [stream.Feed.Retry].
type retrier func(what string, attempt func() error) error

// blockOf leaves all of a piece's decoding to the job's workers.
func blockOf[T any](p piece, decode decoder[T], again retrier) stream.Block[T] {
	block := stream.Block[T]{Range: p.covers, Size: p.span.Size}
	if p.decoder == nil {
		return block
	}
	block.Slice = func(from, until int64) stream.Block[T] {
		return blockOf(piece{span: p.span.Slice(from, until), decoder: p.decoder}, decode, again)
	}
	block.TryDecode = func(ctx context.Context, chunk []T, emit func([]T), reject func(stream.BadRecord) error) (failure error) {
		flush := func() {
			if len(chunk) > 0 {
				emit(chunk)
				chunk = chunk[:0]
			}
		}
		err := p.decoder.Decode(p.span, func(r *kafkawire.Record) {
			if failure != nil {
				return
			}
			value, err := decode(ctx, r)
			if err != nil {
				flush()
				value, err = insist(ctx, decode, r, err, again)
			}
			if err != nil {
				failure = p.setAside(r, err, reject)
			} else if chunk = append(chunk, value); len(chunk) == cap(chunk) {
				flush()
			}
		})
		flush()
		return cmp.Or(failure, explainDamage(err))
	}
	return block
}

// insist decodes a record again for as long as its error is worth retrying.
func insist[T any](ctx context.Context, decode decoder[T], r *kafkawire.Record, first error, again retrier) (value T, err error) {
	if retry.IsBad(first) || retry.IsPermanent(first) {
		return value, first
	}
	what := fmt.Sprintf("decoding offset %d of %s/%d", r.Offset, r.Topic, r.Partition)
	gaveUp := again(what, func() error {
		err, first = first, nil // the try that has failed counts as the first
		if err == nil {
			value, err = decode(ctx, r)
		}
		if retry.IsBad(err) {
			return nil
		}
		return err
	})
	return value, cmp.Or(gaveUp, err)
}

// setAside rejects a record that is bad, and returns any other error with its place.
func (p piece) setAside(r *kafkawire.Record, cause error, reject func(stream.BadRecord) error) error {
	err := fmt.Errorf("kafka: partition %s, offset %d: %w", p.decoder.Partition, r.Offset, cause)
	if !retry.IsBad(cause) {
		return err
	}
	return reject(stream.BadRecord{Partition: p.decoder.Partition.String(), Offset: r.Offset, Key: r.Key, Data: r.Value, Err: err})
}

func explainDamage(err error) error {
	switch {
	case errors.Is(err, kafkawire.ErrTooLarge):
		return fmt.Errorf("kafka: %w; raise Config.MaxBatchBytes", err)
	case err != nil:
		return fmt.Errorf("kafka: %w; have another replica lead, or pass over the batch's offsets with `weir skip`", err)
	}
	return nil
}
