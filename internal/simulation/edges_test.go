package simulation

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A disk is a store's contents after each of its writes.
type disk struct{ versions []contents }

type contents struct {
	head  []byte
	blobs map[string][]byte
}

func (d *disk) now() contents {
	if len(d.versions) == 0 {
		return contents{blobs: map[string][]byte{}}
	}
	return d.versions[len(d.versions)-1]
}

func (d *disk) write(change func(*contents)) {
	next := contents{d.now().head, maps.Clone(d.now().blobs)}
	change(&next)
	d.versions = append(d.versions, next)
}

// rollBack loses the latest writes, but never the first.
func (d *disk) rollBack(writes int) {
	d.versions = d.versions[:min(len(d.versions), max(len(d.versions)-writes, 1))]
}

type store struct{ *process }

func (s store) Put(_ context.Context, _, name string, data []byte) error {
	data = bytes.Clone(data)
	return s.call(func() error {
		s.store.write(func(c *contents) { c.blobs[name] = data })
		return nil
	})
}

func found(data []byte) ([]byte, error) {
	if data == nil {
		return nil, state.ErrNotFound
	}
	return bytes.Clone(data), nil
}

func (s store) Get(_ context.Context, _, name string) ([]byte, error) {
	return read(s.process, func() ([]byte, error) { return found(s.store.now().blobs[name]) })
}

func (s store) Head(context.Context, string) ([]byte, error) {
	return read(s.process, func() ([]byte, error) { return found(s.store.now().head) })
}

func (s store) List(context.Context, string) ([]string, error) {
	return read(s.process, func() ([]string, error) { return slices.Collect(maps.Keys(s.store.now().blobs)), nil })
}

func (store) Jobs(context.Context) ([]string, error) { return nil, errors.ErrUnsupported } // a job never asks

func (s store) Swap(_ context.Context, _ string, swap state.Swap) error {
	return s.call(func() error {
		now := s.store.now()
		if !bytes.Equal(now.head, swap.Old) {
			return state.ErrConflict
		}
		if slices.ContainsFunc(swap.Needs, func(name string) bool { return now.blobs[name] == nil }) {
			return state.ErrNotFound
		}
		s.store.write(func(c *contents) {
			c.head = swap.New
			maps.DeleteFunc(c.blobs, func(name string, _ []byte) bool { return slices.Contains(swap.Frees, name) })
		})
		return nil
	})
}

// A database is where a transactional sink writes.
type database struct {
	ledger  []byte
	batches []stream.Batch[count]
}

type sink struct {
	*process
	*database
}

func (s sink) Ledger(context.Context, string) ([]byte, error) {
	return read(s.process, func() ([]byte, error) { return s.ledger, nil })
}

func (s sink) SwapLedger(_ context.Context, swap stream.LedgerSwap) error { return s.transact(swap) }

func (s sink) Write(_ context.Context, batch stream.Batch[count]) error {
	return s.transact(batch.Ledger, batch)
}

func (s sink) transact(swap stream.LedgerSwap, batches ...stream.Batch[count]) error {
	return s.call(func() error {
		if !bytes.Equal(s.ledger, swap.Old) && !s.ignoreLedger {
			return stream.ErrLedgerConflict
		}
		s.ledger, s.batches = swap.New, append(s.batches, batches...)
		return nil
	})
}

// writePlain is a sink with no ledger, which relies on a repeated batch being the same.
func (p *process) writePlain(_ context.Context, batch stream.Batch[count]) error {
	return p.call(func() error {
		if earlier, repeated := p.plain[batch.ID]; repeated && !slices.Equal(earlier, batch.Records) {
			p.complain("batch %d was %v, and then %v", batch.ID, earlier, batch.Records)
		}
		p.plain[batch.ID] = batch.Records
		return nil
	})
}

// The source gets a record in each partition every so often, for a while.
const (
	perPartition = 12
	arrival      = 350 * time.Millisecond
)

var partitions = []string{"p", "q"}

func word(partition string, offset int64) string {
	return string(rune('a' + (offset*offset/3+int64(partition[0]))%5))
}

type record struct {
	Word   string
	Offset int64
}

type source struct{ *process }

// Read ends once the input has had time to leave every window.
func (s source) Read(ctx context.Context, feed *stream.Feed[record]) error {
	positions, lastInput := feed.Positions(), time.Now()
	for time.Since(lastInput) <= windowLength+interval {
		end, err := read(s.process, func() (int64, error) { return min(int64(time.Since(s.began)/arrival), perPartition), nil })
		for _, partition := range partitions {
			if from := positions[partition]; err == nil && from.Offset < end {
				positions[partition], lastInput = stream.Position{Offset: end}, time.Now()
				err = emit(feed, stream.Range{Partition: partition, From: from, Until: positions[partition]})
			}
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(arrival * 2):
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

func (s source) Replay(_ context.Context, ranges []stream.Range, feed *stream.Feed[record]) error {
	err := s.call(func() error { return nil })
	for i := 0; i < len(ranges) && err == nil; i++ {
		err = emit(feed, ranges[i])
	}
	return err
}

func emit(feed *stream.Feed[record], r stream.Range) error {
	return feed.EmitBlock(stream.Block[record]{Range: r, Decode: func(_ []record, emit func([]record)) error {
		emit(recordsIn(r))
		return nil
	}})
}

func recordsIn(r stream.Range) (records []record) {
	for offset := r.From.Offset; offset < r.Until.Offset; offset++ {
		records = append(records, record{word(r.Partition, offset), offset})
	}
	return records
}
