package stream

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/window"
)

// A recordWindow keeps every record. Its log has them in order, tagged by pane.
type recordWindow[T any] struct {
	timeline
	codec  *codec.Codec[T]
	input  buffer[T]
	times  buffer[int64]
	parts  map[int64][][]T // by pane
	count  int
	weight int // about the bytes of a record
}

type windowPart[T any] struct {
	pane    int64
	records []T
}

func windowRecords[T any](in *node[T], site *engine.Site, spec window.Spec) *node[T] {
	job := in.job
	w := &recordWindow[T]{
		timeline: newTimeline(in, site, spec), codec: codecFor(job, site, codec.For[T]),
		input: collect(in, site), times: collectTimes(in, site), parts: map[int64][][]T{},
	}
	stored := w.stored(site, checkpoint.Layout{Kind: checkpoint.RecordWindow, Value: w.codec.Schema}, w.restore)
	if in.timed {
		stored.Held = func() int { return w.count * w.weight }
	}
	job.store(stored)
	result := newNode[T](job, site, w.out)
	job.barrier(site, func(step *engine.Step) {
		change := w.absorb(step)
		if w.out.fires(step) {
			w.emit(step, result)
		}
		change.save(w.count, w.expired)
	})
	return result
}

// absorb copies a batch's records into their panes.
func (w *recordWindow[T]) absorb(step *engine.Step) *draft {
	var parts []windowPart[T]
	panes := w.byPane(step)
	for _, pane := range slices.Sorted(maps.Keys(panes)) {
		for records := range slices.Chunk(panes[pane], taskSize) {
			parts = append(parts, windowPart[T]{pane, records})
		}
	}
	change := appendingDraft(step, len(parts))
	step.Parallel(len(parts), func(_ *engine.Lane, i int) {
		w.codec.Detach(parts[i].records)
		change.writeTagged(i, parts[i].pane, func(out *framer) { w.codec.WriteAll(out.next(), parts[i].records) })
	})
	for _, part := range parts {
		w.add(part.pane, part.records)
	}
	return change
}

func (w *recordWindow[T]) byPane(step *engine.Step) map[int64][]T {
	records, times, panes := w.input.take(step), w.times.take(step), map[int64][]T{}
	if len(times) > 0 {
		splitter := paneSplitter[T]{timeline: &w.timeline}
		maps.Insert(panes, splitter.split(records, times))
	} else if pane, held := w.pane(step); held {
		panes[pane] = records
	}
	return panes
}

func (w *recordWindow[T]) add(pane int64, records []T) {
	w.note(pane)
	w.weight = weigh(records) / max(len(records), 1)
	w.parts[pane], w.count = append(w.parts[pane], records), w.count+len(records)
}

// emit sends a window's records on, and then drops the panes that have expired.
func (w *recordWindow[T]) emit(step *engine.Step, result *node[T]) {
	var parts [][]T
	end, before := w.out.time(step), w.panes
	for _, pane := range w.after(end-int64(w.spec.Length), end) {
		parts = append(parts, w.parts[pane]...)
	}
	step.Parallel(len(parts), func(lane *engine.Lane, i int) { result.emitter(lane)(parts[i]) })
	w.slide(step)
	for _, pane := range before[:len(before)-len(w.panes)] {
		for _, records := range w.parts[pane] {
			w.count -= len(records)
		}
		delete(w.parts, pane)
	}
}

func (w *recordWindow[T]) restore(frame checkpoint.Frame) error {
	records, err := readRecords(frame.Data, w.codec)
	w.add(frame.Tag, records)
	return err
}
