package windows

import (
	"slices"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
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
	bytes    int // of those tables
	template *table.Index
	width    int64
}

// A waitingPane has a table of waitingValue.
type waitingPane struct {
	index   *table.Index
	changed []table.ID
	bytes   int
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

func (w *waitingPanes) clear() { w.byEnd, w.entries, w.bytes = map[int64]*waitingPane{}, 0, 0 }

// measure notes the memory of a pane that has changed.
func (w *waitingPanes) measure(pane *waitingPane) {
	bytes := pane.index.Memory() + paneCost
	w.bytes += bytes - pane.bytes
	pane.bytes = bytes
}

func (w *waitingPanes) drop(end int64) {
	w.entries -= w.byEnd[end].index.Len()
	w.bytes -= w.byEnd[end].bytes
	delete(w.byEnd, end)
}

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
	keyed.Memory, keyed.Evict = w.memory, w.evict
	keyed.BytesWaiting = func() int {
		if !keyed.Complete {
			return w.storedAfter(t.expired + int64(t.grid.Length))
		}
		return entriesIn(w.waiting) * (int(result.Node.Type.Reflect().Size()) + 32)
	}
	t.addState(&keyed.State.State)
	t.graph.AddStage(site, func(step *engine.Step) {
		keyed.warm(step, w.restore)
		w.absorb(step, partials)
		switch {
		case !t.out.Fires(step):
		case step.Kind == engine.WindowUpdate:
			w.emitUpdate(step, result)
		default:
			keyed.emit(step, result, func(i int) { w.promote(i, step.WindowEnd) })
		}
		keyed.count(entriesIn(w.waiting))
	})
	return result
}

// storedAfter returns the size of the stored panes that end after a time.
func (w *eventWindow[K, A]) storedAfter(end int64) int {
	view := w.keyed.Tree.View()
	defer view.Release()
	return view.Size(sst.Span{First: sst.Position{Tag: end + 1}, Last: sst.Everything.Last}).Bytes
}

func (w *eventWindow[K, A]) tableOf(pane *waitingPane) table.Table[K, waitingValue[A]] {
	return table.Table[K, waitingValue[A]]{Index: pane.index}
}

// absorb merges a batch's partial aggregates into their panes.
func (w *eventWindow[K, A]) absorb(step *engine.Step, partials flow.Striped[K, flow.Stamped[A]]) {
	if partials.Stripes.IsEmpty(step) {
		return
	}
	touched := make([][]int64, len(w.waiting))
	step.Parallel(len(w.waiting), func(lane *worker.Lane, i int) {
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
		for _, end := range touched[i] {
			w.save(step, lane, w.waiting[i].byEnd[end], end)
			w.waiting[i].measure(w.waiting[i].byEnd[end])
		}
		if !w.keyed.Complete {
			w.waiting[i].clear()
		}
	})
	w.keyed.time.note(slices.Concat(touched...)...)
	w.keyed.Save(step)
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

func (w *eventWindow[K, A]) save(step *engine.Step, lane *worker.Lane, pane *waitingPane, end int64) {
	t := w.tableOf(pane)
	w.keyed.savePane(step, lane, paneChange[A]{end, pane.changed, keyWriter(w.keyed.codec.Keys, t), func(id table.ID) *A { return &t.At(id).value }})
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
			waiting.drop(end)
		}
	}
}

// emitUpdate emits what a window has so far, and changes nothing.
func (w *eventWindow[K, A]) emitUpdate(step *engine.Step, result flow.Of[flow.Pair[K, A]]) {
	if w.keyed.Complete {
		flow.EachStripe(step, result, func(i int, out *flow.Output[flow.Pair[K, A]]) { w.update(step, i, out) })
	} else {
		w.keyed.emitStored(step, result)
	}
	w.keyed.time.slide(step)
}

// update is emitUpdate for one stripe.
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
func (w *eventWindow[K, A]) restore(i int, end int64, chunk []flow.Pair[K, A]) {
	if len(chunk) == 0 { // Otherwise each stripe would have a table for each pane.
		return
	}
	pane := w.waiting[i].pane(end)
	for j, id := range w.waiting[i].insert(pane, table.KeysOf(chunk)) {
		w.tableOf(pane).At(id.Abs()).value = chunk[j].Value
	}
	w.waiting[i].measure(pane)
}

func (w *eventWindow[K, A]) memory() int {
	bytes := w.keyed.memory()
	for _, stripe := range w.waiting {
		bytes += stripe.bytes
	}
	return bytes
}

func (w *eventWindow[K, A]) evict(step *engine.Step) {
	if !w.keyed.Writes(step) {
		step.Parallel(len(w.waiting), func(lane *worker.Lane, i int) {
			out := w.keyed.Writer(step, lane)
			for end, pane := range w.waiting[i].byEnd {
				for id := range pane.index.All() {
					stored.WriteKey(out.Key(), w.keyed.codec.Keys, w.tableOf(pane), id)
					w.keyed.write(out, end, w.tableOf(pane).At(id).value)
				}
			}
		})
	}
	w.keyed.evict(step)
	for _, stripe := range w.waiting {
		stripe.clear()
	}
}
