package windows

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/combine"
	"github.com/weirstream/weir/internal/operator/statelog"
	"github.com/weirstream/weir/window"
)

// A recordWindow keeps every record. Its log has them in order, tagged by pane.
type recordWindow struct {
	*timeline
	typ          erased.Type
	codec        *codec.Untyped
	input, times *flow.Buffer
	parts        map[int64][]erased.Slice // by pane
	count        int
	weight       int // about the bytes of a record
}

// Records returns all the records of each window, in order.
func Records(in *flow.Node, site *worker.Site, spec window.Spec) *flow.Node {
	g, t := in.Graph, newTimeline(in, site, spec)
	c, err := codec.Of(in.Type.Reflect())
	statelog.Check(g, site, err)
	w := &recordWindow{timeline: t, typ: in.Type, codec: c, input: in.Collect(site), times: in.CollectTimes(site), parts: map[int64][]erased.Slice{}}
	state := &engine.State{Site: site, Layout: checkpoint.Layout{Kind: checkpoint.RecordWindow, Value: c.Schema}, Restore: w.restore}
	if in.Timed {
		state.BytesWaiting = func() int { return w.count * w.weight }
	}
	w.addState(state)
	result := g.NewNode(site, in.Type, w.out)
	g.AddStage(site, func(step *engine.Step) {
		change := w.absorb(step)
		if w.out.Fires(step) {
			w.emit(step, result)
		}
		change.Save(w.count, w.expired)
	})
	return result
}

type part struct {
	pane    int64
	records erased.Slice
}

// absorb copies a batch's records into their panes.
func (w *recordWindow) absorb(step *engine.Step) *statelog.Change {
	parts := w.split(step)
	change := statelog.NewAppend(step, len(parts))
	step.Parallel(len(parts), func(_ *worker.Lane, i int) {
		w.codec.Detach(parts[i].records)
		change.Write(i, parts[i].pane, func(out *statelog.Framer) { w.codec.WriteAll(out.Next(), parts[i].records) })
	})
	for _, p := range parts {
		w.add(p)
	}
	return change
}

// split takes a batch's records, and cuts them into parts in order of their panes.
func (w *recordWindow) split(step *engine.Step) (parts []part) {
	records, times := w.input.Take(step), erased.As[int64](w.times.Take(step))
	byPane := map[int64]erased.Slice{}
	if len(times) > 0 {
		splitter := combine.PaneSplitter{Panes: w.grid}
		splitter.Split(records, times, func(end int64, some erased.Slice) {
			if some.Len() < records.Len() { // The splitter reuses these.
				some = erased.Slice{}.Append(some)
			}
			byPane[end] = some
		})
	} else if pane, held := w.paneOf(step); held {
		byPane[pane] = records
	}
	for _, pane := range slices.Sorted(maps.Keys(byPane)) {
		for chunk := range byPane[pane].Chunks(flow.TaskSize) {
			parts = append(parts, part{pane, chunk})
		}
	}
	return parts
}

func (w *recordWindow) add(p part) {
	w.note(p.pane)
	w.parts[p.pane] = append(w.parts[p.pane], p.records)
	w.count += p.records.Len()
	w.weight = p.records.Weigh() / max(p.records.Len(), 1)
}

// emit sends a window's records on, and then drops the panes that have expired.
func (w *recordWindow) emit(step *engine.Step, result *flow.Node) {
	var parts []erased.Slice
	for _, pane := range w.window(step) {
		parts = append(parts, w.parts[pane]...)
	}
	step.Parallel(len(parts), func(lane *worker.Lane, i int) { result.Emitter(lane)(parts[i]) })
	for _, pane := range w.slide(step) {
		for _, records := range w.parts[pane] {
			w.count -= records.Len()
		}
		delete(w.parts, pane)
	}
}

func (w *recordWindow) restore(frame checkpoint.Frame) error {
	records, err := flow.DecodeAll(frame.Data, w.typ, w.codec)
	w.add(part{frame.Tag, records})
	return err
}
