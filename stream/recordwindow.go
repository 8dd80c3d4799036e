package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/state/codec"
	"github.com/weirstream/weir/window"
)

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
	records, err := readRecords(frame.Data, w.codec)
	w.add(frame.Tag, records)
	return err
}
