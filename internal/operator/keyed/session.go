package keyed

import (
	"math"
	"reflect"
	"time"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/combine"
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

	state := newState[K, []session[A]](in.Node, site)
	setSpan(state, spec.Gap, lists.shift)
	w := &sessionWindow[K, A]{state: state, unite: lists.unite, early: spec.Early, result: flow.StageOutput[window.Result[K, A]](in.Node, site)}
	w.result.Node.Timed = !spec.Early
	if spec.Early {
		w.result.Node.Timing.Updates = site.Name
	}
	open := make([]int, len(state.stripes)) // about how many sessions each has
	state.plan.BytesWaiting = func() (bytes int) {
		for _, n := range open {
			bytes += n * int(reflect.TypeFor[session[A]]().Size())
		}
		return bytes
	}
	state.eachBatch(func(step *engine.Step) {
		step.Parallel(len(open), func(lane *worker.Lane, i int) {
			grown := w.absorb(step, partials, i) - w.closeAll(step, lane, state.stripes[i])
			open[i] = max(open[i]+grown, state.stripes[i].Index.Len())
		})
	})
	return w.result
}

// A sessionWindow keeps each key's open sessions, with a timer for the first.
type sessionWindow[K comparable, A any] struct {
	state  *State[K, []session[A]]
	unite  func(a, b []session[A]) []session[A]
	early  bool
	result flow.Of[window.Result[K, A]]
}

// absorb merges a batch's sessions into a stripe's, and returns how many more there are.
func (w *sessionWindow[K, A]) absorb(step *engine.Step, partials flow.Striped[K, []session[A]], i int) (grown int) {
	stripe := w.state.stripes[i]
	flow.Drain(step, partials, i, func(chunk []flow.Pair[K, []session[A]]) {
		for j, id := range stripe.Index.Insert(table.KeysOf(chunk)) {
			before := stripe.At(id.Abs()).value
			after := w.unite(before, chunk[j].Value)
			stripe.set(id.Abs(), after, true)
			grown += len(after) - len(before)
		}
	})
	return grown
}

// closeAll emits the sessions that have ended, and counts them. It also emits the
// early updates.
func (w *sessionWindow[K, A]) closeAll(step *engine.Step, lane *worker.Lane, stripe *stripe[K, []session[A]]) (closed int) {
	out, until := flow.NewOutput(w.result, lane), step.Watermark
	if step.Kind.Flushes() {
		until = math.MaxInt64
	}
	emit := func(key K, sessions []session[A], early bool) {
		for _, s := range sessions {
			// A shorter gap may have ended a session before the last watermark. It then
			// takes that time, so that later windows still count it.
			flow.SetTime(out, max(s.End-1, step.Floor))
			out.Add(window.Result[K, A]{Key: key, Start: time.Unix(0, s.Start), End: time.Unix(0, s.End), Value: s.Value, Early: early})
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
			emit(stripe.Key(id), w.state.codec.Values.Clone(stripe.At(id).value), true)
		}
	}
	for _, key := range stripe.queue.Due(until) {
		closeKey(table.ID(key))
		w.state.schedule(stripe, table.ID(key))
	}
	out.Flush()
	return closed
}

// takeEnded removes those of a key's sessions that have ended by a time, and sets its
// timer for the next.
func takeEnded[K comparable, A any](stripe *stripe[K, []session[A]], id table.ID, until int64) []session[A] {
	sessions, n := stripe.At(id).value, 0
	for n < len(sessions) && sessions[n].End <= until {
		n++
	}
	if n > 0 {
		stripe.set(id, sessions[n:], n < len(sessions))
	}
	var times entry.Times
	if n < len(sessions) {
		times.Timer = sessions[n].End
	}
	stripe.setTimes(id, times)
	return sessions[:n]
}
