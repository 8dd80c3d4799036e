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

// A fetchResult is a range of one partition that has been fetched but not yet decoded.
type fetchResult struct {
	covers  stream.Range
	span    kafkawire.Span
	decoder *kafkawire.Decoder // It is nil if the result only moves a position.
	// If ends is set, the result holds nothing but these end offsets. They are queued in order with
	// the records, since a partition has caught up only once the job has all its records.
	ends map[string]int64
}

// A decoder's error is [stream.Bad], [stream.Permanent], or else worth retrying.
type decoder[T any] func(context.Context, *kafkawire.Record) (T, error)

// blockOf returns the block of a fetch result. All its decoding is left to the job's workers.
func blockOf[T any](p fetchResult, decode decoder[T], job job) stream.Block[T] {
	block := stream.Block[T]{Range: p.covers, Size: p.span.Size}
	if p.decoder == nil {
		return block
	}
	block.Slice = func(from, until int64) stream.Block[T] {
		return blockOf(fetchResult{span: p.span.Slice(from, until), decoder: p.decoder}, decode, job)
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
				value, err = decodeAgain(ctx, job, decode, r, err)
			}
			if err != nil {
				failure = p.rejectIfBad(r, err, reject)
				return
			}
			chunk = append(chunk, value)
			if len(chunk) == cap(chunk) {
				flush()
			}
		})
		flush()
		return cmp.Or(failure, explainDamage(err))
	}
	return block
}

// decodeAgain is separate from blockOf so that a value escapes to the heap only after a failure.
func decodeAgain[T any](ctx context.Context, job job, decode decoder[T], r *kafkawire.Record, first error) (value T, err error) {
	err = retryRecord(job, r, first, func() (err error) {
		value, err = decode(ctx, r)
		return err
	})
	return value, err
}

// retryRecord calls decode, which has already failed once with first, until it succeeds or its
// error is not worth retrying.
func retryRecord(job job, r *kafkawire.Record, first error, decode func() error) (err error) {
	if retry.IsBad(first) || retry.IsPermanent(first) {
		return first
	}
	what := fmt.Sprintf("decoding offset %d of %s/%d", r.Offset, r.Topic, r.Partition)
	gaveUp := job.Retry(what, func() error {
		err = first // The attempt that has already failed counts as the first.
		first = nil
		if err == nil {
			err = decode()
		}
		if retry.IsBad(err) {
			return nil
		}
		return err
	})
	return cmp.Or(gaveUp, err)
}

// rejectIfBad rejects a record that is bad, and returns any other error with its place.
func (p fetchResult) rejectIfBad(r *kafkawire.Record, cause error, reject func(stream.BadRecord) error) error {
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
