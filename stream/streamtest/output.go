package streamtest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/stream"
)

// An Output is a sink that keeps each batch once. A batch that is repeated after
// a crash must have the same time and records as before, in any order, or the job
// stops with the difference. The zero value is ready to use.
type Output[T any] struct {
	mu      sync.Mutex
	batches []stream.Batch[T]
}

// Write implements [stream.Sink].
func (o *Output[T]) Write(_ context.Context, batch stream.Batch[T]) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	first, repeated := o.find(batch.Series, batch.ID)
	if !repeated {
		o.batches = append(o.batches, batch)
		return nil
	}
	if err := differsFrom(first, batch); err != nil {
		return stream.Permanent(fmt.Errorf("streamtest: batch %d differs when it is repeated: %w; "+
			"a function of the pipeline may depend on the clock, on chance or on outside data", batch.ID, err))
	}
	return nil
}

// find looks back only as far as it must, since ids rise within a series.
func (o *Output[T]) find(series string, id int64) (_ stream.Batch[T], ok bool) {
	for _, batch := range slices.Backward(o.batches) {
		if batch.Series != series || batch.ID <= id {
			return batch, batch.Series == series && batch.ID == id
		}
	}
	return stream.Batch[T]{}, false
}

func differsFrom[T any](first, again stream.Batch[T]) error {
	if !again.Time.Equal(first.Time) {
		return fmt.Errorf("its time is %v, and was %v", again.Time, first.Time)
	}
	if err := compareStored(again.Records, first.Records); err != nil {
		return fmt.Errorf("it %w", err)
	}
	return nil
}

// Batches returns the batches so far.
func (o *Output[T]) Batches() []stream.Batch[T] {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.batches)
}

// Records returns the records of each batch so far.
func (o *Output[T]) Records() [][]T {
	records := [][]T{}
	for _, batch := range o.Batches() {
		records = append(records, batch.Records)
	}
	return records
}
