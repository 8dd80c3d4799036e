package stream

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// codecFor returns the result of find, and reports a type that has no codec as
// a mistake. The job then never runs, so the empty codec is never called.
func codecFor[T any](job *Job, site *engine.Site, find func() (*codec.Codec[T], error)) *codec.Codec[T] {
	c, err := find()
	if err != nil {
		job.report(site, fmt.Errorf("it cannot be checkpointed: %w", err))
	}
	return cmp.Or(c, new(codec.Codec[T]))
}

func entryCodec[K comparable, V any](job *Job, site *engine.Site) entry.Codec[K, V] {
	return entry.Codec[K, V]{Keys: codecFor(job, site, codec.ForKey[K]), Values: codecFor(job, site, codec.For[V])}
}

// unshared returns a function that makes a value safe to change, which most
// values already are.
func unshared[T any](c *codec.Codec[T]) func(T) T {
	if c.Mutable {
		return c.Clone
	}
	return identity
}

// ownCopy is unshared for a type that need not be stored. It cannot copy a type
// that has no codec.
func ownCopy[T any]() func(T) T {
	if c, err := codec.For[T](); err == nil {
		return unshared(c)
	}
	return identity
}

func identity[T any](v T) T { return v }

func readRecords[T any](frame []byte, c *codec.Codec[T]) (records []T, err error) {
	err = readFrame(frame, c.Read, func(chunk []T) { records = append(records, chunk...) })
	return records, err
}

// readFrame calls read until the frame is used up, and passes the results to
// emit in chunks.
func readFrame[T any](frame []byte, read func(*codec.Reader) T, emit func([]T)) error {
	out := output[T]{emit: emit}
	r := codec.Reader{Bytes: frame}
	for r.More() {
		if record := read(&r); r.Err == nil {
			out.add(record)
		}
	}
	out.flush()
	return r.Err
}

// A draft is the change that the stripes of an operator write in one batch.
type draft struct {
	step     *engine.Step
	tag      int64
	snapshot bool
	stripes  []stripeDraft
}

type stripeDraft struct {
	frames []checkpoint.Frame
	err    error
}

func newDraft(step *engine.Step, stripes int, tag int64) *draft {
	return &draft{step: step, tag: tag, snapshot: step.NeedsSnapshot(tag), stripes: make([]stripeDraft, stripes)}
}

// appendingDraft is for a log whose frames never supersede one another.
func appendingDraft(step *engine.Step, parts int) *draft {
	return &draft{step: step, stripes: make([]stripeDraft, parts)}
}

// write calls f to write a stripe's frames, if the job keeps a checkpoint.
func (d *draft) write(stripe int, f func(*framer)) { d.writeTagged(stripe, d.tag, f) }

// A snapshot has a frame even if it is empty.
func (d *draft) writeTagged(stripe int, tag int64, f func(*framer)) {
	if !d.step.Durable() {
		return
	}
	out := &framer{stripe: &d.stripes[stripe], tag: tag}
	if f(out); len(out.writer.Bytes) > 0 || d.snapshot && stripe == 0 {
		out.cut()
	}
	out.stripe.err = cmp.Or(out.stripe.err, out.writer.Err)
}

// A framer cuts entries into frames, since one slice for a whole snapshot would
// need twice its size in order to grow.
type framer struct {
	writer codec.Writer
	stripe *stripeDraft
	tag    int64
}

// next returns the writer for an entry.
func (f *framer) next() *codec.Writer {
	const frameBytes = 2 << 20
	if len(f.writer.Bytes) >= frameBytes {
		f.cut()
		f.writer.Bytes = make([]byte, 0, frameBytes+frameBytes/32)
	}
	return &f.writer
}

func (f *framer) cut() {
	f.stripe.frames = append(f.stripe.frames, checkpoint.Frame{Tag: f.tag, Data: f.writer.Bytes})
}

// save adds the change to the batch's commit.
func (d *draft) save(keys int, expired int64) {
	change := checkpoint.Change{Snapshot: d.snapshot, Keys: keys, Expired: expired}
	for _, s := range d.stripes {
		d.step.Fail(s.err)
		change.Frames = append(change.Frames, s.frames...)
	}
	d.step.Save(change)
}

// changedOrAll yields the entries of a table that a draft must write.
func changedOrAll[K comparable, V any](t *table.Table[K, V], changed []table.ID, all bool) iter.Seq[table.ID] {
	if !all {
		return slices.Values(changed)
	}
	return func(yield func(table.ID) bool) {
		for id := range t.All() {
			if !yield(id) {
				return
			}
		}
	}
}
