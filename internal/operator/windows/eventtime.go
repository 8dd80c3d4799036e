package windows

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/statelog"
)

// An eventWindow is a keyed window whose panes fill in any order. Each waits in a
// table of its own, and joins the others when its first window is complete.
type eventWindow[K comparable, A any] struct {
	keyed   *keyedWindow[K, A]
	waiting []*waitingPanes // by stripe
}

// waitingPanes are those of one stripe.
type waitingPanes struct {
	byEnd    map[int64]*waitingPane
	entries  int // in all their tables
	template *table.Index
	width    int64
}

// A waitingPane has a table of waitingValue.
type waitingPane struct {
	index   *table.Index
	changed []table.ID
}

type waitingValue[A any] struct {
	value   A
	changed bool
}

func (w *waitingPanes) pane(end int64) *waitingPane {
	if w.byEnd[end] == nil {
		w.byEnd[end] = &waitingPane{index: w.template.Empty()}
		if before := w.byEnd[end-w.width]; before != nil { // That is the best guess at its size.
			w.byEnd[end].index.Reserve(before.index.Len())
		}
	}
	return w.byEnd[end]
}

func (w *waitingPanes) insert(pane *waitingPane, keys table.Keys) []table.ID {
	before := pane.index.Len()
	ids := pane.index.Insert(keys)
	w.entries += pane.index.Len() - before
	return ids
}

func (w *waitingPanes) ends() []int64 { return slices.Collect(maps.Keys(w.byEnd)) }

func entriesIn(stripes []*waitingPanes) (n int) {
	for _, stripe := range stripes {
		n += stripe.entries
	}
	return n
}

func onEventTime[K comparable, A any](keyed *keyedWindow[K, A], site *worker.Site, partials flow.Striped[K, flow.Stamped[A]]) flow.Of[flow.Pair[K, A]] {
	t, w := keyed.time, &eventWindow[K, A]{keyed: keyed}
	template := table.New[K, waitingValue[A]](keyed.codec.Keys.Clone).Index
	for range keyed.stripes {
		w.waiting = append(w.waiting, &waitingPanes{byEnd: map[int64]*waitingPane{}, template: template, width: int64(t.grid.Width)})
	}
	result := keyed.newResult(site)
	t.addState(&engine.State{
		Site: site, Layout: keyed.layout(), Restore: w.restore, Restored: func() { t.noteWaiting(w.waiting) },
		BytesWaiting: func() int { return entriesIn(w.waiting) * (int(result.Node.Type.Reflect().Size()) + 32) },
	})
	t.graph.AddStage(site, func(step *engine.Step) {
		change := w.absorb(step, partials)
		switch {
		case !t.out.Fires(step):
		case step.Kind == engine.WindowUpdate:
			flow.EachStripe(step, result, func(i int, out *flow.Output[flow.Pair[K, A]]) { w.update(step, i, out) })
			t.slide(step)
		default:
			keyed.emit(step, result, func(i int) { w.promote(i, step.WindowEnd) })
		}
		change.Save(keyed.keys()+entriesIn(w.waiting), t.expired)
	})
	return result
}

func (t *timeline) noteWaiting(stripes []*waitingPanes) {
	var ends []int64
	for _, stripe := range stripes {
		ends = append(ends, stripe.ends()...)
	}
	t.note(ends...)
}

func (w *eventWindow[K, A]) tableOf(pane *waitingPane) table.Table[K, waitingValue[A]] {
	return table.Table[K, waitingValue[A]]{Index: pane.index}
}

// absorb merges a batch's partial aggregates into their panes.
func (w *eventWindow[K, A]) absorb(step *engine.Step, partials flow.Striped[K, flow.Stamped[A]]) *statelog.Change {
	if partials.Stripes.IsEmpty(step) {
		return statelog.NewAppend(step, 0)
	}
	change, touched := statelog.NewChange(step, len(w.waiting), checkpoint.AnyTag), make([][]int64, len(w.waiting))
	step.Parallel(len(w.waiting), func(_ *worker.Lane, i int) {
		flow.Drain(step, partials, i, func(chunk []flow.Pair[K, flow.Stamped[A]]) {
			for from, until := range flow.Runs(chunk, func(p *flow.Pair[K, flow.Stamped[A]]) int64 { return p.Value.At }) {
				end := chunk[from].Value.At
				pane := w.waiting[i].pane(end)
				if len(pane.changed) == 0 {
					touched[i] = append(touched[i], end)
				}
				w.add(w.waiting[i], pane, chunk[from:until])
			}
		})
		ends := touched[i]
		if change.Snapshot {
			ends = w.waiting[i].ends()
		}
		for _, end := range ends {
			w.save(change, i, end)
		}
	})
	w.keyed.time.note(slices.Concat(touched...)...)
	return change
}

func (w *eventWindow[K, A]) add(stripe *waitingPanes, pane *waitingPane, pairs []flow.Pair[K, flow.Stamped[A]]) {
	t := w.tableOf(pane)
	for i, id := range stripe.insert(pane, table.KeysOf(pairs)) {
		cell, value := t.At(id.Abs()), w.keyed.codec.Values.Clone(pairs[i].Value.Record)
		if id > 0 {
			value = w.keyed.merge(cell.value, value)
		}
		if !cell.changed {
			pane.changed = append(pane.changed, id.Abs())
		}
		*cell = waitingValue[A]{value, true}
	}
}

func (w *eventWindow[K, A]) save(change *statelog.Change, stripe int, end int64) {
	pane := w.waiting[stripe].byEnd[end]
	t := w.tableOf(pane)
	change.Write(stripe, end, func(out *statelog.Framer) {
		for id := range change.IDs(pane.index, pane.changed) {
			w.keyed.codec.Write(out.Next(), t.Key(id), entry.State[A]{Value: t.At(id).value, Exists: true})
		}
	})
	for _, id := range pane.changed {
		t.At(id).changed = false
	}
	pane.changed = nil
}

// emitPane adds a pane's entries to an output.
func (w *eventWindow[K, A]) emitPane(pane *waitingPane, out *flow.Output[flow.Pair[K, A]]) {
	t := w.tableOf(pane)
	for id := range pane.index.All() {
		out.Add(flow.Pair[K, A]{t.Key(id), t.At(id).value})
	}
	out.Flush()
}

// promote moves the panes of a window that is complete to the stripe's queue.
func (w *eventWindow[K, A]) promote(i int, windowEnd int64) {
	stripe, waiting := w.keyed.stripes[i], w.waiting[i]
	out := flow.OutputTo(func(chunk []flow.Pair[K, A]) {
		for j, id := range stripe.keys.Index.Insert(table.KeysOf(chunk)) {
			slot, _ := stripe.panes.Slot(int32(id.Abs()))
			*slot = chunk[j].Value
		}
	})
	for _, end := range w.keyed.time.between(stripe.panes.Newest(), windowEnd) {
		if pane := waiting.byEnd[end]; pane != nil {
			stripe.panes.Open(end)
			w.emitPane(pane, out)
			waiting.entries -= pane.index.Len()
			delete(waiting.byEnd, end)
		}
	}
}

// update emits what a window has so far, and changes nothing.
func (w *eventWindow[K, A]) update(step *engine.Step, i int, out *flow.Output[flow.Pair[K, A]]) {
	sums := &waitingPane{index: table.Scratch[K, waitingValue[A]](table.Borrow).Index}
	add := flow.OutputTo(func(chunk []flow.Pair[K, A]) {
		for j, id := range sums.index.Insert(table.KeysOf(chunk)) {
			sum, value := w.tableOf(sums).At(id.Abs()), w.keyed.codec.Values.Clone(chunk[j].Value)
			if id > 0 {
				value = w.keyed.merge(sum.value, value)
			}
			sum.value = value
		}
	})
	w.keyed.stripes[i].emitAll(add)
	add.Flush()
	for _, end := range w.keyed.time.window(step) {
		if pane := w.waiting[i].byEnd[end]; pane != nil {
			w.emitPane(pane, add)
		}
	}
	w.emitPane(sums, out)
}

// restore leaves every pane waiting, for the next window to promote.
func (w *eventWindow[K, A]) restore(frame checkpoint.Frame) error {
	return statelog.Restore(w.keyed.time.graph, frame, &w.keyed.codec, func(i int, entries []statelog.Entry[K, A]) {
		if len(entries) == 0 { // Otherwise each stripe would have a table for each pane.
			return
		}
		pane := w.waiting[i].pane(frame.Tag)
		for j, id := range w.waiting[i].insert(pane, table.KeysOf(entries)) {
			w.tableOf(pane).At(id.Abs()).value = entries[j].Value.Value
		}
	})
}
