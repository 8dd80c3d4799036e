package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A disk is a store that never fails. It keeps its contents after each of its writes.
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

func (d *disk) Put(_ context.Context, _, name string, data []byte) error {
	d.write(func(c *contents) { c.blobs[name] = data })
	return nil
}

func (d *disk) Get(_ context.Context, _, name string) ([]byte, error) {
	return found(d.now().blobs[name])
}

func (d *disk) Head(context.Context, string) ([]byte, error) { return found(d.now().head) }

func found(data []byte) ([]byte, error) {
	if data == nil {
		return nil, state.ErrNotFound
	}
	return bytes.Clone(data), nil
}

func (d *disk) List(context.Context, string) ([]string, error) {
	return slices.Sorted(maps.Keys(d.now().blobs)), nil
}

func (*disk) Jobs(context.Context) ([]string, error) { return nil, errors.ErrUnsupported } // a job never asks

func (d *disk) Swap(_ context.Context, _ string, swap state.Swap) error {
	now := d.now()
	if !bytes.Equal(now.head, swap.Old) {
		return state.ErrConflict
	}
	if slices.ContainsFunc(swap.Needs, func(name string) bool { return now.blobs[name] == nil }) {
		return state.ErrNotFound
	}
	d.write(func(c *contents) {
		c.head = swap.New
		maps.DeleteFunc(c.blobs, func(name string, _ []byte) bool { return slices.Contains(swap.Frees, name) })
	})
	return nil
}

// A store is a process's connection to the disk.
type store struct{ *process }

func (s store) Put(ctx context.Context, job, name string, data []byte) error {
	data = bytes.Clone(data)
	return s.call(ctx, "puts "+blobs(name), func() error { return s.store.Put(ctx, job, name, data) })
}

func (s store) Get(ctx context.Context, job, name string) ([]byte, error) {
	return read(ctx, s.process, "gets "+blobs(name), func() ([]byte, error) { return s.store.Get(ctx, job, name) })
}

func (s store) Head(ctx context.Context, job string) ([]byte, error) {
	return read(ctx, s.process, "gets the head", func() ([]byte, error) { return s.store.Head(ctx, job) })
}

func (s store) List(ctx context.Context, job string) ([]string, error) {
	return read(ctx, s.process, "lists the blobs", func() ([]string, error) { return s.store.List(ctx, job) })
}

func (s store) Jobs(ctx context.Context) ([]string, error) { return s.store.Jobs(ctx) }

func (s store) Swap(ctx context.Context, job string, swap state.Swap) error {
	what := "swaps the head, needing " + blobs(swap.Needs...) + " and freeing " + blobs(swap.Frees...)
	return s.call(ctx, what, func() error { return s.store.Swap(ctx, job, swap) })
}

var runID = regexp.MustCompile(`-[a-z2-7]{12}-`)

// blobs describes a set of blobs without the random ids in their names.
func blobs(names ...string) string {
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = runID.ReplaceAllLiteralString(name, "-")
	}
	slices.Sort(plain)
	return "[" + strings.Join(plain, " ") + "]"
}

// A database is where a transactional sink writes.
type database struct {
	ledger  []byte
	batches []stream.Batch[count]
}

type sink struct {
	*process
	*database
	name string
}

func (p *process) sink(name string) sink { return sink{p, p.sinks[name], name} }

func (s sink) Ledger(ctx context.Context, _ string) ([]byte, error) {
	return read(ctx, s.process, "reads the ledger of "+s.name, func() ([]byte, error) { return s.ledger, nil })
}

func (s sink) SwapLedger(ctx context.Context, swap stream.LedgerSwap) error {
	return s.transact(ctx, "swaps the ledger of "+s.name, swap)
}

func (s sink) Write(ctx context.Context, batch stream.Batch[count]) error {
	return s.transact(ctx, writing(s.name, batch), batch.Ledger, batch)
}

func writing(sink string, b stream.Batch[count]) string {
	return fmt.Sprintf("writes to %s batch %d at %d, early %t, of %v: %v", sink, b.ID, b.Time.Unix(), b.Early, b.Ranges["in"], b.Records)
}

func (s sink) transact(ctx context.Context, what string, swap stream.LedgerSwap, batches ...stream.Batch[count]) error {
	return s.call(ctx, what, func() error {
		if !bytes.Equal(s.ledger, swap.Old) && !s.ignoreLedger {
			return stream.ErrLedgerConflict
		}
		s.ledger, s.batches = swap.New, append(s.batches, batches...)
		return nil
	})
}

// writePlain is a sink with no ledger, which relies on a repeated batch being the same.
func (p *process) writePlain(ctx context.Context, batch stream.Batch[count]) error {
	return p.call(ctx, writing("plain", batch), func() error {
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

// Read names its partitions first, so that the watermark waits for both. It ends
// once the input has had time to leave every window.
func (s source) Read(ctx context.Context, feed *stream.Feed[record]) error {
	if err := feed.Start(map[string]stream.Position{"p": {}, "q": {}}); err != nil {
		return err
	}
	positions, lastInput := feed.Positions(), time.Now()
	for time.Since(lastInput) <= windowLength+interval {
		end, err := read(ctx, s.process, "polls the source", s.arrived)
		for _, partition := range partitions {
			if from := positions[partition]; err == nil && from.Offset < end {
				positions[partition], lastInput = stream.Position{Offset: end}, time.Now()
				err = s.emit(feed, stream.Range{Partition: partition, From: from, Until: positions[partition]})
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

// arrived returns how many records each partition has.
func (s source) arrived() (int64, error) {
	return min(int64(time.Since(s.began)/arrival), perPartition), nil
}

func (s source) Replay(ctx context.Context, ranges []stream.Range, feed *stream.Feed[record]) error {
	err := s.call(ctx, fmt.Sprint("replays ", ranges), func() error { return nil })
	for i := 0; i < len(ranges) && err == nil; i++ {
		err = s.emit(feed, ranges[i])
	}
	return err
}

// emit takes a while, so that a block does not race with the effects of the last.
func (s source) emit(feed *stream.Feed[record], r stream.Range) error {
	fetched := make(chan struct{})
	s.submit(s.name+" fetches", func() { s.after(s.latency(), func() { close(fetched) }) })
	<-fetched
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
