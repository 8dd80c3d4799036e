package stream

import (
	"context"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/flow"
)

// Queue returns a source that puts each slice in a batch of its own, and then
// ends. It is Spark's queueStream. Each run emits all the slices.
func Queue[T any](batches ...[]T) Source[T] { return queue[T](batches) }

type queue[T any] [][]T

func (q queue[T]) Read(ctx context.Context, feed *Feed[T]) error {
	for i, records := range q {
		sealed, err := feed.feed.EmitTogether(erased.Of(records))
		if err != nil || i == len(q)-1 {
			return err
		}
		select {
		case <-sealed:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// Channel returns a source of what is sent on c, which ends when c is closed. At
// a graceful stop it takes what is in the channel's buffer. A buffer of a few
// hundred makes it much faster.
func Channel[T any](c <-chan T) Source[T] { return channel[T](c) }

type channel[T any] <-chan T

func (c channel[T]) Read(ctx context.Context, feed *Feed[T]) error {
	var records []T
	for ctx.Err() == nil {
		select {
		case record, ok := <-c:
			if !ok {
				return nil
			}
			records = c.appendWaiting(append(records[:0], record), flow.TaskSize-1)
			if err := feed.Emit(records...); err != nil {
				return err
			}
		case <-ctx.Done():
		}
	}
	return feed.Emit(c.appendWaiting(nil, len(c))...)
}

// appendWaiting appends up to n records that it need not wait for.
func (c channel[T]) appendWaiting(records []T, n int) []T {
	for range n {
		select {
		case record, ok := <-c:
			if !ok {
				return records
			}
			records = append(records, record)
		default:
			return records
		}
	}
	return records
}
