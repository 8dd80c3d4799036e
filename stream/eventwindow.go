package stream

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// An eventWindow is a keyedWindow whose panes fill in any order. Each waits in a
// table of its own, and joins the others when its first window is complete.
type eventWindow[K comparable, A any] struct {
	*keyedWindow[K, A]
	waiting []map[int64]*waitingPane[K, A] // by stripe and end
	entries []int                          // how many each stripe has waiting
}

type waitingPane[K comparable, A any] struct {
	*table.Table[K, waitingValue[A]]
	changed []table.ID
}

type waitingValue[A any] struct {
	value   A
	changed bool
}

func combineByEventWindow[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A, keyed *keyedWindow[K, A]) *node[Pair[K, A]] {
	job := in.job
	w := &eventWindow[K, A]{keyed, perStripe(job, func() map[int64]*waitingPane[K, A] { return map[int64]*waitingPane[K, A]{} }), make([]int, job.stripes())}
	stored := w.stored(site, w.layout(), w.restore)
	stored.Held = func() int { return sumOf(w.entries) * (table.SizeOf[Pair[K, A]]() + 32) }
	stored.Restored = w.noteWaiting
	job.store(stored)

	partials, result := combineByPane(in, site, &w.timeline, create, add, w.merge), newNode[Pair[K, A]](job, site, w.out).at(withOwner)
	job.barrier(site, func(step *engine.Step) {
		change := w.absorb(step, partials)
		switch {
		case !w.out.fires(step):
		case step.Preview != "":
			result.eachStripe(step, w.preview)
			w.slide(step)
		default:
			w.emit(step, result, func(stripe int) { w.promote(stripe, step.Window) })
		}
		change.save(w.keys()+sumOf(w.entries), w.expired)
	})
	return result
}

// absorb merges a batch's partial aggregates into their panes.
func (w *eventWindow[K, A]) absorb(step *engine.Step, partials striped[K, stamped[A]]) *draft {
	if partials.isEmpty(step) {
		return &draft{step: step}
	}
	change, touched := newDraft(step, len(w.stripes), checkpoint.AnyTag), make([][]int64, len(w.stripes))
	step.Parallel(len(w.stripes), func(_ *engine.Lane, i int) {
		partials[i].drain(step, func(chunk []Pair[K, stamped[A]]) {
			for pairs := range runs(chunk, func(p Pair[K, stamped[A]]) int64 { return p.Value.At }) {
				end := pairs[0].Value.At
				if len(w.waitingPane(i, end).changed) == 0 {
					touched[i] = append(touched[i], end)
				}
				w.add(i, w.waiting[i][end], pairs)
			}
		})
		ends := touched[i]
		if change.snapshot {
			ends = slices.Collect(maps.Keys(w.waiting[i]))
		}
		for _, end := range ends {
			w.save(change, i, end)
		}
	})
	w.noteAll(slices.Concat(touched...))
	return change
}

// noteAll goes in order, since a pane before the newest moves the rest.
func (w *eventWindow[K, A]) noteAll(ends []int64) {
	slices.Sort(ends)
	for _, end := range ends {
		w.note(end)
	}
}

func (w *eventWindow[K, A]) noteWaiting() {
	var ends []int64
	for _, panes := range w.waiting {
		ends = slices.AppendSeq(ends, maps.Keys(panes))
	}
	w.noteAll(ends)
}

func (w *eventWindow[K, A]) waitingPane(stripe int, end int64) *waitingPane[K, A] {
	if w.waiting[stripe][end] == nil {
		w.waiting[stripe][end] = &waitingPane[K, A]{Table: table.New[K, waitingValue[A]](w.codec.Keys.Clone)}
		if before := w.waiting[stripe][end-int64(w.width)]; before != nil { // the best guess at its size
			w.waiting[stripe][end].Reserve(before.Len())
		}
	}
	return w.waiting[stripe][end]
}

func (w *eventWindow[K, A]) add(stripe int, pane *waitingPane[K, A], pairs []Pair[K, stamped[A]]) {
	before := pane.Len()
	for i, id := range pane.Insert(table.KeysOf(pairs)) {
		cell, value := pane.At(id.Abs()), w.codec.Values.Clone(pairs[i].Value.Record)
		if id > 0 {
			value = w.merge(cell.value, value)
		}
		if !cell.changed {
			pane.changed = append(pane.changed, id.Abs())
		}
		*cell = waitingValue[A]{value, true}
	}
	w.entries[stripe] += pane.Len() - before
}

func (w *eventWindow[K, A]) save(change *draft, stripe int, end int64) {
	pane := w.waiting[stripe][end]
	change.writeTagged(stripe, end, func(out *framer) {
		for id := range changedOrAll(pane.Table, pane.changed, change.snapshot) {
			w.codec.Write(out.next(), pane.Key(id), entry.State[A]{Value: pane.At(id).value, Exists: true})
		}
	})
	for _, id := range pane.changed {
		pane.At(id).changed = false
	}
	pane.changed = nil
}

// promote moves the panes of a window that is complete to the stripe's queue.
func (w *eventWindow[K, A]) promote(i int, end int64) {
	stripe := w.stripes[i]
	out := output[Pair[K, A]]{emit: stripe.set}
	for _, paneEnd := range w.after(stripe.panes.Newest(), end) {
		if pane := w.waiting[i][paneEnd]; pane != nil {
			stripe.panes.Open(paneEnd)
			for id, cell := range pane.All() {
				out.add(Pair[K, A]{pane.Key(id), cell.value})
			}
			out.flush()
			w.entries[i] -= pane.Len()
			delete(w.waiting[i], paneEnd)
		}
	}
}

// preview emits what a window has so far, and changes nothing.
func (w *eventWindow[K, A]) preview(step *engine.Step, i int, out *output[Pair[K, A]]) {
	sums := table.Scratch[K, A](identity)
	all := &output[Pair[K, A]]{emit: func(chunk []Pair[K, A]) { fold(sums, chunk, identity, w.merge) }}
	w.stripes[i].emitAll(all)
	for _, end := range w.after(step.Window-int64(w.spec.Length), step.Window) {
		if pane := w.waiting[i][end]; pane != nil {
			for id, cell := range pane.All() {
				all.add(Pair[K, A]{pane.Key(id), w.codec.Values.Clone(cell.value)})
			}
		}
	}
	all.flush()
	empty(sums, out)
}

// restore leaves every pane waiting, for the next window to promote.
func (w *eventWindow[K, A]) restore(frame checkpoint.Frame) error {
	return restoreByStripe(w.job, frame, &w.codec, func(i int, entries []Pair[K, entry.State[A]]) {
		if len(entries) == 0 { // or each stripe would have a table for each pane
			return
		}
		pane := w.waitingPane(i, frame.Tag)
		w.entries[i] -= pane.Len()
		for j, id := range pane.Insert(table.KeysOf(entries)) {
			pane.At(id.Abs()).value = entries[j].Value.Value
		}
		w.entries[i] += pane.Len()
	})
}
