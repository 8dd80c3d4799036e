package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/operator/windows/panes"
	"github.com/weirstream/weir/window"
)

// A keyedWindow keeps an aggregate for each key and pane. Its log, tagged by
// pane, has a key and its aggregate each time that changes.
type keyedWindow[K comparable, A any] struct {
	timeline
	job     *Job
	codec   entry.Codec[K, A]
	merge   func(A, A) A
	stripes []*windowStripe[K, A]
}

type windowStripe[K comparable, A any] struct {
	keys    *table.Table[K, windowKey]
	panes   *panes.Queue[A]
	changed []table.ID
}

type windowKey struct{ changed bool }

func combineByWindow[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A, merge func(A, A) A, spec window.Spec) *node[Pair[K, A]] {
	w := newKeyedWindow[K](in.job, site, newTimeline(in, site, spec), merge)
	if in.timed {
		return combineByEventWindow(in, site, create, add, w)
	}
	in.job.store(w.stored(site, w.layout(), w.restore))
	partials, result := combine(in, site, folding[K](create, add), merge), newNode[Pair[K, A]](in.job, site, w.out).at(withOwner)
	in.job.barrier(site, func(step *engine.Step) {
		change := w.absorb(step, partials)
		if w.out.fires(step) {
			w.emit(step, result, func(int) {})
		}
		change.save(w.keys(), w.expired)
	})
	return result
}

func newKeyedWindow[K comparable, A any](job *Job, site *engine.Site, t timeline, merge func(A, A) A) *keyedWindow[K, A] {
	w := &keyedWindow[K, A]{timeline: t, job: job, codec: entryCodec[K, A](job, site), merge: merge}
	w.codec.Bare = true
	var clone func(A) A
	if w.codec.Values.Mutable {
		clone = w.codec.Values.Clone
	}
	w.stripes = perStripe(job, func() *windowStripe[K, A] {
		return &windowStripe[K, A]{keys: table.New[K, windowKey](w.codec.Keys.Clone), panes: panes.New(merge, clone)}
	})
	return w
}

func (w *keyedWindow[K, A]) layout() checkpoint.Layout {
	return checkpoint.Layout{Kind: checkpoint.KeyedWindow, Key: w.codec.Keys.Schema, Value: w.codec.Values.Schema}
}

func (w *keyedWindow[K, A]) keys() (n int) {
	for _, stripe := range w.stripes {
		n += stripe.keys.Len()
	}
	return n
}

// absorb merges a batch's partial aggregates into their pane.
func (w *keyedWindow[K, A]) absorb(step *engine.Step, partials striped[K, A]) *draft {
	pane, held := w.pane(step)
	if !held || partials.isEmpty(step) {
		partials.discard(step)
		return &draft{step: step}
	}
	w.note(pane)
	change := newDraft(step, len(w.stripes), pane)
	step.Parallel(len(w.stripes), func(_ *engine.Lane, i int) {
		stripe := w.stripes[i]
		stripe.panes.Open(pane)
		partials[i].drain(step, func(chunk []Pair[K, A]) { w.add(stripe, chunk) })
		change.write(i, func(out *framer) { w.write(out, stripe, change.snapshot) })
		for _, id := range stripe.changed {
			stripe.keys.At(id).changed = false
		}
		stripe.changed = stripe.changed[:0]
	})
	return change
}

func (w *keyedWindow[K, A]) add(stripe *windowStripe[K, A], chunk []Pair[K, A]) {
	for i, id := range stripe.keys.Insert(table.KeysOf(chunk)) {
		id, value := id.Abs(), w.codec.Values.Clone(chunk[i].Value)
		slot, ok := stripe.panes.Slot(int32(id))
		if ok {
			value = w.merge(*slot, value)
		}
		*slot = value
		if key := stripe.keys.At(id); !key.changed {
			key.changed, stripe.changed = true, append(stripe.changed, id)
		}
	}
}

// set gives keys their values in the open pane.
func (s *windowStripe[K, A]) set(chunk []Pair[K, A]) {
	for i, id := range s.keys.Insert(table.KeysOf(chunk)) {
		slot, _ := s.panes.Slot(int32(id.Abs()))
		*slot = chunk[i].Value
	}
}

func (s *windowStripe[K, A]) emitAll(out *output[Pair[K, A]]) {
	for id := range s.keys.All() {
		out.add(Pair[K, A]{s.keys.Key(id), s.panes.Aggregate(int32(id))})
	}
}

// emit sends a window's aggregates on, and then drops the panes that have expired.
func (w *keyedWindow[K, A]) emit(step *engine.Step, result *node[Pair[K, A]], prepare func(stripe int)) {
	expired := w.spec.Expired(w.out.time(step))
	defer w.slide(step)
	result.eachStripe(step, func(_ *engine.Step, i int, out *output[Pair[K, A]]) {
		prepare(i)
		w.stripes[i].emitAll(out)
		w.stripes[i].evict(expired)
	})
}

func (s *windowStripe[K, A]) evict(expired int64) {
	if s.panes.Newest() <= expired {
		s.keys.Reset()
		s.panes.Clear()
		return
	}
	s.panes.Evict(expired, func(key int32) { s.keys.Delete(table.ID(key)) })
}

func (w *keyedWindow[K, A]) write(out *framer, stripe *windowStripe[K, A], snapshot bool) {
	writeKey := func(id table.ID) {
		value, _ := stripe.panes.Slot(int32(id))
		w.codec.Write(out.next(), stripe.keys.Key(id), entry.State[A]{Value: *value, Exists: true})
	}
	if snapshot {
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
	w.note(frame.Tag)
	return restoreByStripe(w.job, frame, &w.codec, func(i int, entries []Pair[K, entry.State[A]]) {
		stripe := w.stripes[i]
		stripe.panes.Open(frame.Tag)
		for j, id := range stripe.keys.Insert(table.KeysOf(entries)) {
			slot, _ := stripe.panes.Slot(int32(id.Abs()))
			*slot = entries[j].Value.Value
		}
	})
}
