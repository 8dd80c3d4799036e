package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/entry"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
	"github.com/weirstream/weir/window"
)

// A keyedWindow keeps an aggregate for each key and pane. Its log, tagged by
// pane, has a key and its aggregate each time that changes.
type keyedWindow[K comparable, A any] struct {
	timeline
	job    *Job
	codec  entry.Codec[K, A]
	merge  func(A, A) A
	shards []*windowShard[K, A]
}

type windowShard[K comparable, A any] struct {
	keys    *table.Table[K, windowKey]
	panes   *window.Panes[A]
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
	w.shards = perShard(job, func() *windowShard[K, A] {
		return &windowShard[K, A]{keys: table.New[K, windowKey](w.codec.Keys.Clone), panes: window.NewPanes(merge, clone)}
	})
	return w
}

func (w *keyedWindow[K, A]) layout() checkpoint.Layout {
	return checkpoint.Layout{Kind: checkpoint.KeyedWindow, Key: w.codec.Keys.Schema, Value: w.codec.Values.Schema}
}

func (w *keyedWindow[K, A]) keys() (n int) {
	for _, shard := range w.shards {
		n += shard.keys.Len()
	}
	return n
}

// absorb merges a batch's partial aggregates into their pane.
func (w *keyedWindow[K, A]) absorb(step *engine.Step, partials shuffle[K, A]) *draft {
	pane, held := w.pane(step)
	if !held || partials.isEmpty(step) {
		partials.discard(step)
		return &draft{step: step}
	}
	w.note(pane)
	change := newDraft(step, len(w.shards), pane)
	step.Parallel(len(w.shards), func(_ *engine.Lane, i int) {
		shard := w.shards[i]
		shard.panes.Open(pane)
		partials[i].drain(step, func(chunk []Pair[K, A]) { w.add(shard, chunk) })
		change.write(i, func(out *codec.Writer) { w.write(out, shard, change.snapshot) })
		for _, id := range shard.changed {
			shard.keys.At(id).changed = false
		}
		shard.changed = shard.changed[:0]
	})
	return change
}

func (w *keyedWindow[K, A]) add(shard *windowShard[K, A], chunk []Pair[K, A]) {
	for i, id := range shard.keys.Insert(table.KeysOf(chunk)) {
		id, value := id.Abs(), w.codec.Values.Clone(chunk[i].Value)
		slot, ok := shard.panes.Slot(int32(id))
		if ok {
			value = w.merge(*slot, value)
		}
		*slot = value
		if key := shard.keys.At(id); !key.changed {
			key.changed, shard.changed = true, append(shard.changed, id)
		}
	}
}

// set gives keys their values in the open pane.
func (s *windowShard[K, A]) set(chunk []Pair[K, A]) {
	for i, id := range s.keys.Insert(table.KeysOf(chunk)) {
		slot, _ := s.panes.Slot(int32(id.Abs()))
		*slot = chunk[i].Value
	}
}

func (s *windowShard[K, A]) emitAll(out *output[Pair[K, A]]) {
	for id := range s.keys.All() {
		out.add(Pair[K, A]{s.keys.Key(id), s.panes.Aggregate(int32(id))})
	}
}

// emit sends a window's aggregates on, and then drops the panes that have expired.
func (w *keyedWindow[K, A]) emit(step *engine.Step, result *node[Pair[K, A]], prepare func(shard int)) {
	expired := w.spec.Expired(w.out.time(step) + 1)
	defer w.slide(step)
	result.eachShard(step, func(_ *engine.Step, i int, out *output[Pair[K, A]]) {
		prepare(i)
		w.shards[i].emitAll(out)
		w.shards[i].evict(expired)
	})
}

func (s *windowShard[K, A]) evict(expired int64) {
	if s.panes.Newest() <= expired {
		s.keys.Reset()
		s.panes.Clear()
		return
	}
	s.panes.Evict(expired, func(key int32) { s.keys.Delete(table.ID(key)) })
}

func (w *keyedWindow[K, A]) write(out *codec.Writer, shard *windowShard[K, A], snapshot bool) {
	writeKey := func(id table.ID) {
		value, _ := shard.panes.Slot(int32(id))
		w.codec.Write(out, shard.keys.Key(id), entry.State[A]{Value: *value, Exists: true})
	}
	if snapshot {
		for key := range shard.panes.OpenKeys() {
			writeKey(table.ID(key))
		}
		return
	}
	for _, id := range shard.changed {
		writeKey(id)
	}
}

func (w *keyedWindow[K, A]) restore(frame checkpoint.Frame) error {
	w.note(frame.Tag)
	return restoreByShard(w.job, frame, &w.codec, func(i int, entries []Pair[K, entry.State[A]]) {
		shard := w.shards[i]
		shard.panes.Open(frame.Tag)
		for j, id := range shard.keys.Insert(table.KeysOf(entries)) {
			slot, _ := shard.panes.Slot(int32(id.Abs()))
			*slot = entries[j].Value.Value
		}
	})
}
