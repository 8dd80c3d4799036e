package streamtest

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/stream"
)

// An Input is a source that a test fills. Like a Kafka partition it keeps all
// its records, so a job that crashes loses none.
type Input[T any] struct {
	harness   *Harness
	partition string
	records   []T
	cuts      []int // where each Add ended
	// The running job has taken the records before taken. A job has committed
	// those before settled.
	taken, settled int
}

// Input returns a new input, for the job to Read.
func (h *Harness) Input[T any]() *Input[T] {
	in := &Input[T]{harness: h, partition: "records"}
	if n := len(h.inputs); n > 0 {
		in.partition += strconv.Itoa(n)
	}
	h.inputs = append(h.inputs, in)
	return in
}

// Add appends records for the next tick's batch. Each call makes one block, and
// workers take blocks in parallel.
func (in *Input[T]) Add(records ...T) {
	in.harness.update(func() {
		in.records = append(in.records, records...)
		in.cuts = append(in.cuts, len(in.records))
	})
}

func (in *Input[T]) backlog() bool { return in.taken < len(in.records) }
func (in *Input[T]) rewind()       { in.taken = in.settled }

func (in *Input[T]) commit(by shard.Shard) {
	if by.OwnsPartition(in.partition) {
		in.settled = in.taken
	}
}

// Read implements [stream.Source].
func (in *Input[T]) Read(ctx context.Context, feed *stream.Feed[T]) error {
	h := in.harness
	owned, from, added := feed.Owns(in.partition), int(feed.Positions()[in.partition].Offset), 0
	if !owned {
		feed.Ends(map[string]int64{}) // or event time would wait for it
	}
	h.update(func() { h.run.starting-- })
	if !owned {
		return nil
	}
	defer context.AfterFunc(ctx, func() { h.update(func() {}) })()
	h.update(func() { added = len(in.records) })
	if from > added {
		return fmt.Errorf("streamtest: the checkpoint has read %d records, and the input has %d; add those first", from, added)
	}
	for {
		until := in.await(ctx, from)
		if until == from {
			return nil
		}
		if err := in.emit(feed, from, until); err != nil {
			return err
		}
		from = until
	}
}

// await notes that the records before from are taken, and waits for more. It
// returns the end of the next block, or from if ctx ends first.
func (in *Input[T]) await(ctx context.Context, from int) (until int) {
	h := in.harness
	h.mu.Lock()
	defer h.mu.Unlock()
	in.taken = from
	h.changed.Broadcast()
	for from == len(in.records) && ctx.Err() == nil {
		h.changed.Wait()
	}
	if ctx.Err() != nil {
		return from
	}
	next, _ := slices.BinarySearch(in.cuts, from+1)
	return in.cuts[next]
}

// Replay implements [stream.Replayer].
func (in *Input[T]) Replay(_ context.Context, ranges []stream.Range, feed *stream.Feed[T]) error {
	for _, r := range ranges {
		if err := in.emit(feed, int(r.From.Offset), int(r.Until.Offset)); err != nil {
			return err
		}
	}
	return nil
}

// Splits implements [stream.SplitSource].
func (in *Input[T]) Splits() bool {
	in.harness.update(func() { in.harness.run.starting++ }) // each shard that reads it asks once
	return true
}

func (in *Input[T]) emit(feed *stream.Feed[T], from, until int) error {
	return feed.EmitBlock(in.block(int64(from), int64(until)))
}

func (in *Input[T]) block(from, until int64) stream.Block[T] {
	var records []T
	in.harness.update(func() { records = in.records[from:until:until] })
	return stream.Block[T]{
		Range:  stream.Range{Partition: in.partition, From: stream.Position{Offset: from}, Until: stream.Position{Offset: until}},
		Decode: func(_ []T, emit func([]T)) error { emit(records); return nil },
		Slice:  in.block,
	}
}
