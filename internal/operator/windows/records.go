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
	"github.com/weirstream/weir/internal/operator/stored"
	"github.com/weirstream/weir/window"
)

// A recordWindow keeps every record, in a log whose tags are the panes' ends.
type recordWindow struct {
	*timeline
	log          *stored.Log
	input, times *flow.Buffer
}

// Records returns all the records of each window, in order.
func Records(in *flow.Node, site *worker.Site, spec window.Spec) *flow.Node {
	g, t := in.Graph, newTimeline(in, site, spec)
	c, err := codec.Of(in.Type.Reflect())
	stored.Check(g, site, err)
	log := stored.NewLog(g, site, checkpoint.Layout{Kind: checkpoint.RecordWindow}, in.Type, c)
	w := &recordWindow{timeline: t, log: log, input: in.Collect(site), times: in.CollectTimes(site)}
	if in.Timed {
		log.BytesWaiting = log.Bytes
	}
	w.addState(&log.State.State)
	result := g.NewNode(site, in.Type, w.out)
	g.AddStage(site, func(step *engine.Step) {
		w.absorb(step)
		if w.out.Fires(step) {
			w.emit(step, result)
		}
	})
	return result
}

// absorb adds a batch's records to their panes.
func (w *recordWindow) absorb(step *engine.Step) {
	parts := w.split(step)
	w.log.Append(step, parts)
	for _, p := range parts {
		w.note(p.Tag)
		w.log.Memo.Keys += p.Records.Len()
	}
}

// split takes a batch's records, and cuts them into parts in order of their panes.
func (w *recordWindow) split(step *engine.Step) (parts []stored.Part) {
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
			parts = append(parts, stored.Part{Tag: pane, Records: chunk})
		}
	}
	return parts
}

// emit sends a window's records on, and then drops the panes that have expired.
func (w *recordWindow) emit(step *engine.Step, result *flow.Node) {
	panes := w.window(step)
	counts := make([]int, len(panes))
	if w.log.Complete {
		w.emitHeld(step, result, panes, counts)
	} else {
		step.Parallel(len(panes), func(lane *worker.Lane, i int) {
			lane.Fail(w.log.Read(step.Context, panes[i], func(records erased.Slice) {
				counts[i] += records.Len()
				result.Emitter(lane)(records)
			}))
		})
	}
	w.slide(step)
	w.log.Expire(w.expired)
	for i, pane := range panes {
		if pane <= w.expired {
			w.log.Memo.Keys -= counts[i]
		}
	}
	if len(w.panes) == 0 || w.log.Memo.Keys < 0 { // An edit may have left the count wrong.
		w.log.Memo.Keys = 0
	}
}

// emitHeld shares even one pane out among the workers. It counts each pane's records.
func (w *recordWindow) emitHeld(step *engine.Step, result *flow.Node, panes []int64, counts []int) {
	var parts []erased.Slice
	for i, pane := range panes {
		for _, records := range w.log.Held(pane) {
			parts = append(parts, records)
			counts[i] += records.Len()
		}
	}
	step.Parallel(len(parts), func(lane *worker.Lane, i int) { result.Emitter(lane)(parts[i]) })
}
