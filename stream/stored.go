package stream

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/entry"
	"github.com/weirstream/weir/state/codec"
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

func writeRecords[T any](w *codec.Writer, c *codec.Codec[T], records []T) {
	for _, record := range records {
		c.Write(w, record)
	}
}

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

// A draft is the change that the shards of an operator write in one batch.
type draft struct {
	step     *engine.Step
	tag      int64
	snapshot bool
	writers  []shardWriter
}

type shardWriter struct {
	codec.Writer
	_ [64]byte // keeps shards out of each other's cache lines
}

func newDraft(step *engine.Step, shards int, tag int64) *draft {
	return &draft{step: step, tag: tag, snapshot: step.NeedsSnapshot(tag), writers: make([]shardWriter, shards)}
}

// write calls f with a shard's writer, if the job keeps a checkpoint.
func (d *draft) write(shard int, f func(*codec.Writer)) {
	if d.step.Durable() {
		f(&d.writers[shard].Writer)
	}
}

// save adds the change to the batch's commit. A snapshot has a frame even if it
// is empty.
func (d *draft) save(keys int, expired int64) {
	change := checkpoint.Change{Snapshot: d.snapshot, Keys: keys, Expired: expired}
	for i := range d.writers {
		w := &d.writers[i]
		d.step.Fail(w.Err)
		if len(w.Bytes) > 0 || d.snapshot && i == 0 {
			change.Frames = append(change.Frames, checkpoint.Frame{Tag: d.tag, Data: w.Bytes})
		}
	}
	d.step.Save(change)
}

// restoreByShard reads a frame of entries and passes each to its shard.
func restoreByShard[K comparable, V any](job *Job, frame checkpoint.Frame, c *entry.Codec[K, V], apply func(shard int, entries []Pair[K, entry.State[V]])) error {
	router := newRouter[K, entry.State[V]](job)
	read := func(r *codec.Reader) (e Pair[K, entry.State[V]]) { e.Key, e.Value = c.Read(r); return e }
	return readFrame(frame.Data, read, func(chunk []Pair[K, entry.State[V]]) { router.route(chunk, apply) })
}
