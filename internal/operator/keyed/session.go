package keyed

import (
	"math"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/combine"
	"github.com/weirstream/weir/internal/operator/stored"
	"github.com/weirstream/weir/window"
)

const longestGap = 10 * 365 * 24 * time.Hour

// Sessions aggregates each key's runs of records that are less than a gap apart in
// event time. A session is emitted when the watermark reaches its end.
func Sessions[K comparable, V, A any](in flow.Of[flow.Pair[K, V]], site *worker.Site, f combine.Funcs[V, A], spec window.SessionSpec) flow.Of[window.Result[K, A]] {
	in.Node.NeedTimes(site)
	if spec.Gap <= 0 || spec.Gap > longestGap {
		in.Node.Graph.Refusef(site, "window: the gap %v is not between 0 and ten years; try 30*time.Minute", spec.Gap)
	}
	lists := &sessionLists[K, V, A]{int64(spec.Gap), f}
	partials := combine.PartialsWith(in, site, lists.fold, lists.unite)

	codecs := stored.NewCodecs[K, A](in.Node.Graph, site)
	state := newState[K, list[A]](in.Node, site, codecs.Keys, codecs.Layout(checkpoint.Sessions))
	open := &openSessions[A]{&state.settings, codecs.Values, f.Merge}
	state.shape = open
	state.setSpan(spec.Gap, true)
	upgradeLists(state, open.fromVersion1)

	w := &sessionWindow[K, A]{state: state, open: open, early: spec.Early, result: flow.StageOutput[window.Result[K, A]](in.Node, site)}
	w.result.Node.Timed = !spec.Early
	if spec.Early {
		w.result.Node.Timing.Updates = site.Name
	}
	state.store.BytesWaiting = func() int { return int(w.count.Load()) * int(reflect.TypeFor[session[A]]().Size()) }
	state.eachBatch(func(step *engine.Step) { w.update(step, partials) })
	return w.result
}

// A sessionWindow keeps each key's open sessions, with a timer for the first.
type sessionWindow[K comparable, A any] struct {
	state  *State[K, list[A]]
	open   *openSessions[A]
	early  bool
	result flow.Of[window.Result[K, A]]
	count  atomic.Int64 // about how many sessions are open
}

func (w *sessionWindow[K, A]) update(step *engine.Step, partials flow.Striped[K, []session[A]]) {
	until := step.Watermark
	if step.Kind.Flushes() {
		until = math.MaxInt64
	}
	closeAll := func(lane *worker.Lane, stripe *stripe[K, list[A]]) { w.closeAll(step, lane, stripe, until) }
	w.count.Store(max(w.count.Load(), int64(w.state.store.Memo.Keys)))
	step.Parallel(len(w.state.stripes), func(lane *worker.Lane, i int) {
		if stripe := w.state.stripes[i]; w.state.fetch(step, lane, stripe, partials.Stripes[i]) {
			flow.Drain(step, partials, i, func(chunk []flow.Pair[K, []session[A]]) { w.absorb(stripe, chunk) })
			closeAll(lane, stripe)
		}
	})
	w.state.advance(step, until, closeAll)
	w.state.store.Tree.ExpectLive(int(w.count.Load()))
}

// absorb merges some of a batch's sessions into a stripe's.
func (w *sessionWindow[K, A]) absorb(stripe *stripe[K, list[A]], chunk []flow.Pair[K, []session[A]]) {
	grown := 0
	for i, id := range stripe.fetch.insert(stripe.Index, table.KeysOf(chunk)) {
		c := stripe.change(id.Abs())
		before := len(c.value.items)
		c.value.items = slices.Grow(c.value.items, len(chunk[i].Value)-min(before, 1))
		for _, s := range chunk[i].Value {
			w.open.add(&c.value, s)
		}
		c.exists = true
		grown += len(c.value.items) - before
	}
	w.count.Add(int64(grown))
}

// closeAll emits the sessions that have ended by a time. It also emits the early updates.
func (w *sessionWindow[K, A]) closeAll(step *engine.Step, lane *worker.Lane, stripe *stripe[K, list[A]], until int64) {
	out, closed := flow.NewOutput(w.result, lane), 0
	emit := func(key K, sessions []item[A], early bool) {
		for _, s := range sessions {
			if early {
				s.value = w.open.values.Clone(s.value)
			}
			// A shorter gap may have ended a session before the last watermark. It then
			// takes that time, so that later windows still count it.
			flow.SetTime(out, max(s.end-1, step.Floor))
			out.Add(window.Result[K, A]{Key: key, Start: time.Unix(0, s.number), End: time.Unix(0, s.end), Value: s.value, Early: early})
		}
	}
	closeKey := func(id table.ID) {
		if ended := takeEnded(stripe, id, until); len(ended) > 0 {
			emit(stripe.Key(id), ended, false)
			closed += len(ended)
		}
	}
	for _, id := range stripe.changed {
		closeKey(id)
		if w.early {
			emit(stripe.Key(id), stripe.At(id).value.items, true)
		}
	}
	for _, key := range stripe.queue.Due(until) {
		closeKey(table.ID(key))
		w.state.schedule(stripe, table.ID(key))
	}
	out.Flush()
	w.count.Add(-int64(closed))
}

// takeEnded removes those of a key's sessions that have ended by a time, and sets its
// timer for the next.
func takeEnded[K comparable, A any](stripe *stripe[K, list[A]], id table.ID, until int64) []item[A] {
	l, n := &stripe.At(id).value, 0
	sessions := l.items
	for ; n < len(sessions) && sessions[n].end <= until; n++ {
		l.bury(&sessions[n])
	}
	if n > 0 {
		l.dropFirst(n)
		stripe.change(id).exists = n < len(sessions)
	}
	var t times
	if n < len(sessions) {
		t.timer = sessions[n].end
	}
	stripe.setTimes(id, t)
	return sessions[:n]
}
