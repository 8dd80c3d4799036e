// Package statelog is how operators write their state to the checkpoint and read it
// back. Each has a log, to which every batch adds frames of what it changed.
package statelog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// Check reports an error from package codec as a mistake in the graph. The job
// then never runs, so the empty codec is never called.
func Check(g *flow.Graph, site *worker.Site, err error) {
	if err != nil {
		g.Refusef(site, "it cannot be checkpointed: %w", err)
	}
}

// EntryCodec returns the codec of a keyed operator's log.
func EntryCodec[K comparable, V any](g *flow.Graph, site *worker.Site) entry.Codec[K, V] {
	keys, err := codec.ForKey[K]()
	Check(g, site, err)
	values, err := codec.For[V]()
	Check(g, site, err)
	return entry.Codec[K, V]{Keys: keys, Values: values}
}

// A Change is what an operator adds to its log in one batch. It is written in
// parts, each by one goroutine.
type Change struct {
	// Snapshot says that it must have all that the operator holds under its tag.
	Snapshot bool

	step  *engine.Step
	parts []part
}

type part struct {
	frames []checkpoint.Frame
	err    error
}

// NewChange returns the change for a log in which later entries under a tag
// supersede earlier ones, so that the checkpoint may ask for a snapshot.
func NewChange(step *engine.Step, parts int, tag int64) *Change {
	return &Change{Snapshot: step.NeedsSnapshot(tag), step: step, parts: make([]part, parts)}
}

// NewAppend returns a change that is never a snapshot.
func NewAppend(step *engine.Step, parts int) *Change {
	return &Change{step: step, parts: make([]part, parts)}
}

// Write calls write to add frames with a tag to a part, if the job keeps a checkpoint.
func (c *Change) Write(index int, tag int64, write func(*Framer)) {
	if !c.step.Durable {
		return
	}
	out := &Framer{part: &c.parts[index], tag: tag}
	write(out)
	if len(out.writer.Bytes) > 0 || c.Snapshot && index == 0 { // A snapshot has a frame even if it is empty.
		out.cut()
	}
	out.part.err = cmp.Or(out.part.err, out.writer.Err)
}

// IDs yields the entries of a table that the change must have.
func (c *Change) IDs(t *table.Index, changed []table.ID) iter.Seq[table.ID] {
	if c.Snapshot {
		return t.All()
	}
	return slices.Values(changed)
}

// Save adds the change to the batch's commit. Keys is how many the operator now
// holds, and frames with tags up to expired are no longer needed.
func (c *Change) Save(keys int, expired int64) {
	change := checkpoint.Change{Snapshot: c.Snapshot, Keys: keys, Expired: expired}
	for _, p := range c.parts {
		c.step.Fail(p.err)
		change.Frames = append(change.Frames, p.frames...)
	}
	c.step.Save(change)
}

// A Framer cuts entries into frames, since one slice for a whole snapshot would
// need twice its size in order to grow.
type Framer struct {
	writer codec.Writer
	part   *part
	tag    int64
}

// Next returns the writer for an entry.
func (f *Framer) Next() *codec.Writer {
	const frameBytes = 2 << 20
	if len(f.writer.Bytes) >= frameBytes {
		f.cut()
		f.writer.Bytes = make([]byte, 0, frameBytes+frameBytes/32)
	}
	return &f.writer
}

func (f *Framer) cut() {
	f.part.frames = append(f.part.frames, checkpoint.Frame{Tag: f.tag, Data: f.writer.Bytes})
}
