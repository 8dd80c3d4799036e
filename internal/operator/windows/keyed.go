package windows

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/combine"
	"github.com/weirstream/weir/internal/operator/stored"
	"github.com/weirstream/weir/internal/operator/windows/panes"
	"github.com/weirstream/weir/window"
)

// A keyedWindow keeps an aggregate for each key and pane. Its tree has a row for
// each, tagged with the pane's end. Between batches, memory has all of them or none.
type keyedWindow[K comparable, A any] struct {
	*stored.State
	time    *timeline
	codec   stored.Codecs[K, A]
	merge   func(A, A) A
	stripes []*stripe[K, A]
	ran     bool // this run has had a batch
	// summedUntil is the last pane that is in a row with the aggregate of several.
	summedUntil int64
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
	w.Memory, w.Evict = w.memory, w.evict
	w.time.addState(&w.State.State)
	partials, result := combine.Partials(in, site, f), w.newResult(site)
	w.time.graph.AddStage(site, func(step *engine.Step) {
		w.warm(step, w.restore)
		w.absorb(step, partials)
		if w.time.out.Fires(step) {
			w.emit(step, result, func(int) {})
		}
		w.count(0)
	})
	return result
}

// Reduce merges the records of each window into one, by giving them all the same key.
func Reduce[T any](in flow.Of[T], site *worker.Site, reduce func(T, T) T, spec window.Spec) flow.Of[T] {
	pairs := flow.MapToPair(in, site, func(record T) (struct{}, T) { return struct{}{}, record })
	return flow.Map(ByKey(pairs, site, combine.Reducing(reduce), spec), site, func(p flow.Pair[struct{}, T]) T { return p.Value })
}

func newKeyedWindow[K comparable, A any](t *timeline, site *worker.Site, merge func(A, A) A) *keyedWindow[K, A] {
	w := &keyedWindow[K, A]{time: t, codec: stored.NewCodecs[K, A](t.graph, site), merge: merge}
	w.State = stored.New(t.graph, site, w.codec.Layout(checkpoint.KeyedWindow), nil)
	w.Rekey = stored.Rekey(w.codec.Keys.Untyped)
	w.stripes = flow.PerStripe(t.graph, w.newStripe)
	return w
}

func (w *keyedWindow[K, A]) newStripe() *stripe[K, A] {
	var clone func(A) A
	if w.codec.Values.Mutable {
		clone = w.codec.Values.Clone
	}
	return &stripe[K, A]{keys: table.New[K, bool](w.codec.Keys.Clone), panes: panes.New(w.merge, clone)}
}

func (w *keyedWindow[K, A]) newResult(site *worker.Site) flow.Of[flow.Pair[K, A]] {
	return flow.Of[flow.Pair[K, A]]{Node: w.time.graph.NewNode(site, erased.TypeOf[flow.Pair[K, A]](), w.time.out).Place(flow.WithOwner)}
}

// absorb merges a batch's partial aggregates into their pane.
func (w *keyedWindow[K, A]) absorb(step *engine.Step, partials flow.Striped[K, A]) {
	pane, held := w.time.paneOf(step)
	if !held || partials.Stripes.IsEmpty(step) {
		partials.Stripes.Clear(step)
		return
	}
	w.time.note(pane)
	step.Parallel(len(w.stripes), func(lane *worker.Lane, i int) {
		stripe := w.stripes[i]
		stripe.panes.Open(pane)
		flow.Drain(step, partials, i, func(chunk []flow.Pair[K, A]) { w.add(stripe, chunk) })
		w.savePane(step, lane, paneChange[A]{pane, stripe.changed, keyWriter(w.codec.Keys, stripe.keys), func(id table.ID) *A {
			slot, _ := stripe.panes.Slot(int32(id))
			return slot
		}})
		for _, id := range stripe.changed {
			*stripe.keys.At(id) = false
		}
		stripe.changed = stripe.changed[:0]
		if !w.Complete {
			stripe.clear()
		}
	})
	w.Save(step)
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

// restore is given panes oldest first.
func (w *keyedWindow[K, A]) restore(i int, pane int64, chunk []flow.Pair[K, A]) {
	stripe := w.stripes[i]
	stripe.panes.Open(pane)
	for j, id := range stripe.keys.Index.Insert(table.KeysOf(chunk)) {
		slot, _ := stripe.panes.Slot(int32(id.Abs()))
		*slot = chunk[j].Value
	}
}

// emit sends a window's aggregates on, and then drops the panes that have expired.
func (w *keyedWindow[K, A]) emit(step *engine.Step, result flow.Of[flow.Pair[K, A]], prepare func(stripe int)) {
	expired := w.time.grid.Expired(w.time.out.Time(step))
	if w.Complete {
		flow.EachStripe(step, result, func(i int, out *flow.Output[flow.Pair[K, A]]) {
			prepare(i)
			w.stripes[i].emitAll(out)
			w.stripes[i].expire(expired)
		})
	} else {
		w.emitStored(step, result)
	}
	w.time.slide(step)
	w.Tree.Expire(expired)
}

func (s *stripe[K, A]) emitAll(out *flow.Output[flow.Pair[K, A]]) {
	for id := range s.keys.Index.All() {
		out.Add(flow.Pair[K, A]{s.keys.Key(id), s.panes.Aggregate(int32(id))})
	}
}

func (s *stripe[K, A]) expire(until int64) {
	if s.panes.Newest() <= until {
		s.clear()
		return
	}
	s.panes.Expire(until, func(key int32) { s.keys.Index.Delete(table.ID(key)) })
}

func (s *stripe[K, A]) clear() {
	s.keys.Index.Reset()
	s.panes.Clear()
}
