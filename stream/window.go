package stream

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/state/codec"
	"github.com/weirstream/weir/window"
)

// Window emits, once every slide, all the records of the window's last length,
// in order. The checkpoint keeps them under name. To aggregate a window,
// ReduceByKeyAndWindow and its kin keep far less.
func (s Stream[T]) Window(name string, spec window.Spec) Stream[T] {
	return Stream[T]{windowRecords(s.node, s.node.job.namedSite("Window", name), spec)}
}

// Window is [Stream.Window] for pairs.
func (s Keyed[K, V]) Window(name string, spec window.Spec) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Window(name, spec)}
}

// A timeline follows which panes of a window have anything in them.
type timeline struct {
	spec    window.Spec
	in, out cadence
	panes   []int64 // their ends, oldest first
	expired int64
}

func newTimeline(job *Job, site *engine.Site, in cadence, spec window.Spec) timeline {
	if err := spec.Check(in.period); err != nil {
		job.report(site, err)
		spec = window.Tumbling(in.period) // so that later operators can be checked
	}
	return timeline{spec: spec, in: in, out: cadence{period: spec.Slide, length: spec.Length}}
}

// pane returns the pane to which a step's input belongs, and whether any window
// holds that pane.
func (t *timeline) pane(step *engine.Step) (end int64, held bool) {
	end = t.spec.Pane(step.Stamp.Time)
	return end, end > t.spec.Expired(end)
}

func (t *timeline) note(pane int64) {
	if len(t.panes) == 0 || t.panes[len(t.panes)-1] != pane {
		t.panes = append(t.panes, pane)
	}
}

// slide forgets the panes that no window after the step's holds.
func (t *timeline) slide(step *engine.Step) {
	t.expired = t.spec.Expired(t.out.time(step) + 1)
	for len(t.panes) > 0 && t.panes[0] <= t.expired {
		t.panes = t.panes[1:]
	}
}

func (t *timeline) due(after int64) (int64, bool) {
	if len(t.panes) == 0 {
		return 0, false
	}
	return t.spec.End(max(after+1, t.panes[0])), true
}

func (t *timeline) stored(site *engine.Site, layout checkpoint.Layout, restore func(checkpoint.Frame) error) *engine.Stored {
	layout.Window = t.spec.String()
	return &engine.Stored{Site: site, Layout: layout, Restore: restore, Due: t.due}
}

// A recordWindow keeps every record. Its log has them in order, tagged by pane.
type recordWindow[T any] struct {
	timeline
	codec *codec.Codec[T]
	input buffer[T]
	parts []windowPart[T] // oldest first
	count int
}

type windowPart[T any] struct {
	pane    int64
	records []T
}

func windowRecords[T any](in *node[T], site *engine.Site, spec window.Spec) *node[T] {
	job := in.job
	w := &recordWindow[T]{timeline: newTimeline(job, site, in.cadence, spec), codec: codecFor(job, site, codec.For[T]), input: collect(in, site)}
	job.store(w.stored(site, checkpoint.Layout{Kind: checkpoint.RecordWindow, Value: w.codec.Schema}, w.restore))
	result := newNode[T](job, w.out)
	job.barrier(site, func(step *engine.Step) {
		change := w.absorb(step)
		if w.out.fires(step) {
			step.Parallel(len(w.parts), func(lane *engine.Lane, i int) { result.emitter(lane)(w.parts[i].records) })
			w.evict(step)
		}
		change.save(w.count, w.expired)
	})
	return result
}

// absorb copies a batch's records into their pane.
func (w *recordWindow[T]) absorb(step *engine.Step) *draft {
	pane, held := w.pane(step)
	records := w.input.take(step)
	if !held {
		records = nil
	}
	parts := slices.Collect(slices.Chunk(records, taskSize))
	change := newDraft(step, len(parts), pane)
	change.snapshot = false // records are only ever added
	step.Parallel(len(parts), func(_ *engine.Lane, i int) {
		for j, record := range parts[i] {
			parts[i][j] = w.codec.Clone(record)
		}
		change.write(i, func(out *codec.Writer) { writeRecords(out, w.codec, parts[i]) })
	})
	for _, part := range parts {
		w.add(pane, part)
	}
	return change
}

func (w *recordWindow[T]) add(pane int64, records []T) {
	w.note(pane)
	w.parts, w.count = append(w.parts, windowPart[T]{pane, records}), w.count+len(records)
}

func (w *recordWindow[T]) evict(step *engine.Step) {
	w.slide(step)
	for len(w.parts) > 0 && w.parts[0].pane <= w.expired {
		w.count -= len(w.parts[0].records)
		w.parts[0], w.parts = windowPart[T]{}, w.parts[1:]
	}
}

func (w *recordWindow[T]) restore(frame checkpoint.Frame) error {
	var records []T
	err := readFrame(frame.Data, w.codec.Read, func(chunk []T) { records = append(records, chunk...) })
	w.add(frame.Tag, records)
	return err
}

// bounds returns the span of time that a stream's batch covers.
func (c cadence) bounds(step *engine.Step) (start, end time.Time) {
	end = time.Unix(0, c.time(step))
	if c.windowed() {
		return end.Add(-c.length), end
	}
	return end.Add(-c.period), end
}
