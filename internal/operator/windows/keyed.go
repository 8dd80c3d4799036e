package windows

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/combine"
	"github.com/weirstream/weir/internal/operator/statelog"
	"github.com/weirstream/weir/internal/operator/windows/panes"
	"github.com/weirstream/weir/window"
)

// A keyedWindow keeps an aggregate for each key and pane. Its log is tagged by pane,
// and has a key and its aggregate each time that changes.
type keyedWindow[K comparable, A any] struct {
	time    *timeline
	codec   entry.Codec[K, A]
	merge   func(A, A) A
	stripes []*stripe[K, A]
}

type stripe[K comparable, A any] struct {
	keys    table.Table[K, bool] // whether the key is in changed
	panes   *panes.Queue[A]
	changed []table.ID
}

// ByKey returns one aggregate for each key of each window.
func ByKey[K comparable, V, A any](in flow.Of[flow.Pair[K, V]], site *worker.Site, f combine.Funcs[V, A], spec window.Spec) flow.Of[flow.Pair[K, A]] {
	w := newKeyedWindow[K](newTimeline(in.Node, site, spec), site, f.Merge)
	if in.Node.Timed {
		return onEventTime(w, site, combine.PartialsByPane(in, site, w.time.grid, f))
	}
	w.time.addState(&engine.State{Site: site, Layout: w.layout(), Restore: w.restore})
	partials, result := combine.Partials(in, site, f), w.newResult(site)
	w.time.graph.AddStage(site, func(step *engine.Step) {
		change := w.absorb(step, partials)
		if w.time.out.Fires(step) {
			w.emit(step, result, func(int) {})
		}
		change.Save(w.keys(), w.time.expired)
	})
	return result
}

// Reduce merges the records of each window into one, by giving them all the same key.
func Reduce[T any](in flow.Of[T], site *worker.Site, reduce func(T, T) T, spec window.Spec) flow.Of[T] {
	pairs := flow.MapToPair(in, site, func(record T) (struct{}, T) { return struct{}{}, record })
	return flow.Map(ByKey(pairs, site, combine.Reducing(reduce), spec), site, func(p flow.Pair[struct{}, T]) T { return p.Value })
}

func newKeyedWindow[K comparable, A any](t *timeline, site *worker.Site, merge func(A, A) A) *keyedWindow[K, A] {
	w := &keyedWindow[K, A]{time: t, codec: statelog.EntryCodec[K, A](t.graph, site), merge: merge}
	w.codec.Bare = true
	var clone func(A) A
	if w.codec.Values.Mutable {
		clone = w.codec.Values.Clone
	}
	for range t.graph.Stripes() {
		w.stripes = append(w.stripes, &stripe[K, A]{keys: table.New[K, bool](w.codec.Keys.Clone), panes: panes.New(merge, clone)})
	}
	return w
}

func (w *keyedWindow[K, A]) newResult(site *worker.Site) flow.Of[flow.Pair[K, A]] {
	return flow.Of[flow.Pair[K, A]]{Node: w.time.graph.NewNode(site, erased.TypeOf[flow.Pair[K, A]](), w.time.out).Place(flow.WithOwner)}
}

func (w *keyedWindow[K, A]) layout() checkpoint.Layout {
	return checkpoint.Layout{Kind: checkpoint.KeyedWindow, Key: w.codec.Keys.Schema, Value: w.codec.Values.Schema}
}

func (w *keyedWindow[K, A]) keys() (n int) {
	for _, stripe := range w.stripes {
		n += stripe.keys.Index.Len()
	}
	return n
}

// absorb merges a batch's partial aggregates into their pane.
func (w *keyedWindow[K, A]) absorb(step *engine.Step, partials flow.Striped[K, A]) *statelog.Change {
	pane, held := w.time.paneOf(step)
	if !held || partials.Stripes.IsEmpty(step) {
		partials.Stripes.Clear(step)
		return statelog.NewAppend(step, 0)
	}
	w.time.note(pane)
	change := statelog.NewChange(step, len(w.stripes), pane)
	step.Parallel(len(w.stripes), func(_ *worker.Lane, i int) {
		stripe := w.stripes[i]
		stripe.panes.Open(pane)
		flow.Drain(step, partials, i, func(chunk []flow.Pair[K, A]) { w.add(stripe, chunk) })
		change.Write(i, pane, func(out *statelog.Framer) { w.write(out, stripe, change.Snapshot) })
		for _, id := range stripe.changed {
			*stripe.keys.At(id) = false
		}
		stripe.changed = stripe.changed[:0]
	})
	return change
}

func (w *keyedWindow[K, A]) add(stripe *stripe[K, A], chunk []flow.Pair[K, A]) {
	for i, id := range stripe.keys.Index.Insert(table.KeysOf(chunk)) {
		id, value := id.Abs(), w.codec.Values.Clone(chunk[i].Value)
		slot, ok := stripe.panes.Slot(int32(id))
		if ok {
			value = w.merge(*slot, value)
		}
		*slot = value
		if changed := stripe.keys.At(id); !*changed {
			*changed = true
			stripe.changed = append(stripe.changed, id)
		}
	}
}

// write logs the keys of the open pane that have changed, or all of them.
func (w *keyedWindow[K, A]) write(out *statelog.Framer, stripe *stripe[K, A], all bool) {
	writeKey := func(id table.ID) {
		value, _ := stripe.panes.Slot(int32(id))
		w.codec.Write(out.Next(), stripe.keys.Key(id), entry.State[A]{Value: *value, Exists: true})
	}
	if all {
		for key := range stripe.panes.OpenKeys() {
			writeKey(table.ID(key))
		}
		return
	}
	for _, id := range stripe.changed {
		writeKey(id)
	}
}

func (w *keyedWindow[K, A]) restore(frame checkpoint.Frame) error {
	w.time.note(frame.Tag)
	return statelog.Restore(w.time.graph, frame, &w.codec, func(i int, entries []statelog.Entry[K, A]) {
		stripe := w.stripes[i]
		stripe.panes.Open(frame.Tag)
		for j, id := range stripe.keys.Index.Insert(table.KeysOf(entries)) {
			slot, _ := stripe.panes.Slot(int32(id.Abs()))
			*slot = entries[j].Value.Value
		}
	})
}

// emit sends a window's aggregates on, and then drops the panes that have expired.
func (w *keyedWindow[K, A]) emit(step *engine.Step, result flow.Of[flow.Pair[K, A]], prepare func(stripe int)) {
	expired := w.time.grid.Expired(w.time.out.Time(step))
	flow.EachStripe(step, result, func(i int, out *flow.Output[flow.Pair[K, A]]) {
		prepare(i)
		w.stripes[i].emitAll(out)
		w.stripes[i].evict(expired)
	})
	w.time.slide(step)
}

func (s *stripe[K, A]) emitAll(out *flow.Output[flow.Pair[K, A]]) {
	for id := range s.keys.Index.All() {
		out.Add(flow.Pair[K, A]{s.keys.Key(id), s.panes.Aggregate(int32(id))})
	}
}

func (s *stripe[K, A]) evict(expired int64) {
	if s.panes.Newest() <= expired {
		s.keys.Index.Reset()
		s.panes.Clear()
		return
	}
	s.panes.Evict(expired, func(key int32) { s.keys.Index.Delete(table.ID(key)) })
}
