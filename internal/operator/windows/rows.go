package windows

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
)

// This file moves a keyed window's aggregates between memory and its tree.

// A paneChange is the aggregates that a batch has changed in one stripe's part of a pane.
type paneChange[A any] struct {
	pane     int64
	ids      []table.ID
	writeKey func(*codec.Writer, table.ID)
	valueOf  func(table.ID) *A
}

func keyWriter[K comparable, V any](keys *codec.Codec[K], t table.Table[K, V]) func(*codec.Writer, table.ID) {
	return func(w *codec.Writer, id table.ID) { stored.WriteKey(w, keys, t, id) }
}

// savePane writes a change. If the window is not in memory, the aggregates are only the batch's
// own, and so it first merges the stored ones into them.
func (w *keyedWindow[K, A]) savePane(step *engine.Step, lane *worker.Lane, c paneChange[A]) {
	if !w.Complete {
		lane.Fail(w.mergeStored(step, w.Lookup(lane.Index), c))
	}
	if w.Writes(step) {
		out := w.Writer(step, lane)
		for _, id := range c.ids {
			c.writeKey(out.Key(), id)
			w.write(out, c.pane, *c.valueOf(id))
		}
	}
}

// write adds a row for the key that the writer has.
func (w *keyedWindow[K, A]) write(out *stored.Writer, pane int64, value A) {
	w.codec.Values.Write(out.Value(), value)
	out.Row.Tag = pane
	out.Add()
}

func (w *keyedWindow[K, A]) mergeStored(step *engine.Step, lookup *lsm.Lookup, c paneChange[A]) (failure error) {
	view := w.Tree.View()
	defer view.Release()
	if view.Size(sst.SpanOf(c.pane, lsm.AllHashes)).Rows == 0 {
		return nil
	}
	var key codec.Writer
	for _, id := range c.ids {
		key.Bytes = key.Bytes[:0]
		c.writeKey(&key, id)
		lookup.Keys.Add(key.Bytes, int32(id))
	}
	err := view.Find(step.Context, lookup, c.pane, func(id int32, row *sst.Row) {
		if before, err := stored.Decode(w.codec.Values, row.Value); err != nil {
			failure = err
		} else {
			value := c.valueOf(table.ID(id))
			*value = w.merge(before, *value)
		}
	})
	return cmp.Or(err, failure)
}

// readPane passes those of a pane's aggregates that have some hashes to consume, in chunks. Each is
// stamped with the last pane that it covers, if that is a later one.
func (w *keyedWindow[K, A]) readPane(ctx context.Context, view *lsm.View, span sst.Span, consume func([]flow.Pair[K, flow.Stamped[A]])) error {
	out := flow.OutputTo(consume)
	defer out.Flush()
	return view.Scan(ctx, span, func(row *sst.Row) error {
		key, keyErr := stored.Decode(w.codec.Keys, row.Key)
		value, err := stored.Decode(w.codec.Values, row.Value)
		if keyErr != nil || err != nil {
			return cmp.Or(keyErr, err)
		}
		out.Add(flow.Pair[K, flow.Stamped[A]]{key, flow.Stamped[A]{At: row.Timer, Record: value}})
		return nil
	})
}

// emitStored emits a window that is not in memory, a slice of its keys at a time.
func (w *keyedWindow[K, A]) emitStored(step *engine.Step, result flow.Of[flow.Pair[K, A]]) {
	panes, view := w.time.window(step), w.Tree.View()
	defer view.Release()
	if len(panes) == 0 {
		return
	}
	whole := sst.Span{First: sst.Position{Tag: panes[0]}, Last: sst.SpanOf(panes[len(panes)-1], lsm.AllHashes).Last}
	parts := w.Slices(step, view.Size(whole).Bytes)
	step.Parallel(len(parts), func(lane *worker.Lane, i int) {
		sums := table.Scratch[K, flow.Stamped[A]](table.Borrow)
		for _, pane := range panes {
			lane.Fail(w.readPane(step.Context, view, sst.SpanOf(pane, parts[i]), func(chunk []flow.Pair[K, flow.Stamped[A]]) { w.sum(sums, pane, chunk) }))
		}
		out := flow.NewOutput(result, lane)
		for id := range sums.Index.All() {
			out.Add(flow.Pair[K, A]{sums.Key(id), sums.At(id).Record})
		}
		out.Flush()
	})
}

// sum adds a pane's aggregates to those of the panes before it, unless those cover it.
func (w *keyedWindow[K, A]) sum(sums table.Table[K, flow.Stamped[A]], pane int64, chunk []flow.Pair[K, flow.Stamped[A]]) {
	for i, id := range sums.Index.Insert(table.KeysOf(chunk)) {
		if sum := sums.At(id.Abs()); id < 0 {
			*sum = chunk[i].Value
		} else if pane > sum.At {
			sum.Record = w.merge(sum.Record, chunk[i].Value.Record)
		}
	}
}

// These are about the memory that a row takes beside its own bytes, and that a stripe takes for a pane.
const rowCost, paneCost = 64, 512

// warm loads the window if it fits, by calling restore with each stripe's part of each pane. A
// run's first batch waits only for a small one.
func (w *keyedWindow[K, A]) warm(step *engine.Step, restore func(stripe int, pane int64, chunk []flow.Pair[K, A])) {
	mayWait := w.ran
	w.ran = true
	if w.Complete || !mayWait && !w.IsSmall(step) || w.time.expired < w.summedUntil {
		return
	}
	if size := w.Tree.Size(); !w.Fits(step, size.Bytes+size.Rows*rowCost+len(w.time.panes)*len(w.stripes)*paneCost) {
		return
	}
	step.Serial(func(lane *worker.Lane) {
		view, router := w.Tree.View(), w.Graph.NewRouter(table.NewHasher[K]())
		defer view.Release()
		var pairs []flow.Pair[K, A]
		for _, pane := range w.time.panes {
			lane.Fail(w.readPane(step.Context, view, sst.SpanOf(pane, lsm.AllHashes), func(chunk []flow.Pair[K, flow.Stamped[A]]) {
				pairs = pairs[:0]
				for _, p := range chunk {
					pairs = append(pairs, flow.Pair[K, A]{p.Key, p.Value.Record})
				}
				router.Route(erased.Of(pairs), func(stripe int, part erased.Slice) { restore(stripe, pane, erased.As[flow.Pair[K, A]](part)) })
			}))
		}
	})
	w.Complete = true
}

// count sets the number of keys, given how many aggregates are in memory outside the queues.
func (w *keyedWindow[K, A]) count(waiting int) {
	keys, rows := waiting, waiting
	for _, stripe := range w.stripes {
		keys, rows = keys+stripe.keys.Index.Len(), rows+stripe.panes.Len()
	}
	if !w.Complete {
		keys = w.Tree.Size().Rows
	}
	w.Memo.Keys = keys
	w.Tree.ExpectLive(rows)
}

func (w *keyedWindow[K, A]) memory() (bytes int) {
	for _, stripe := range w.stripes {
		bytes += stripe.keys.Index.Memory() + stripe.panes.Memory()
	}
	return bytes
}

func (w *keyedWindow[K, A]) evict(step *engine.Step) {
	w.Evicting(step, func() { w.writeQueues(step) })
	w.stripes = flow.PerStripe(w.Graph, w.newStripe)
}

// writeQueues empties the stripes' queues into the tree. A row's timer says that it is the
// aggregate of all the panes up to that time. Only a job with no checkpoint writes such rows.
func (w *keyedWindow[K, A]) writeQueues(step *engine.Step) {
	summed := make([]int64, len(w.stripes))
	step.Parallel(len(w.stripes), func(lane *worker.Lane, i int) {
		stripe, out := w.stripes[i], w.Writer(step, lane)
		stripe.panes.Drain(func(pane, through int64, key int32, value A) {
			out.Row.Timer, summed[i] = through, max(summed[i], through)
			stored.WriteKey(out.Key(), w.codec.Keys, stripe.keys, table.ID(key))
			w.write(out, pane, value)
		})
	})
	w.summedUntil = slices.Max(summed)
}
