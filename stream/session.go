package stream

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/window"
)

// ReduceByKeyAndSession is ReduceByKey over each key's sessions: runs of records
// that are less than a gap apart in event time. A session ends a gap after its
// last record, and is emitted once, when the watermark gets there. The checkpoint
// keeps the open sessions under name, and a new gap applies to them.
func (s Keyed[K, V]) ReduceByKeyAndSession[N ~string](name N, reduce func(V, V) V, spec window.SessionSpec) Stream[window.Result[K, V]] {
	site := s.node.job.namedSite("ReduceByKeyAndSession", string(name))
	return Stream[window.Result[K, V]]{combineBySession(s.node, site, ownCopy[V](), reduce, reduce, spec)}
}

// CombineByKeyAndSession is ReduceByKeyAndSession with the accumulator of CombineByKey.
func (s Keyed[K, V]) CombineByKeyAndSession[A any](name string, create func(V) A, add func(A, V) A, merge func(A, A) A, spec window.SessionSpec) Stream[window.Result[K, A]] {
	site := s.node.job.namedSite("CombineByKeyAndSession", name)
	return Stream[window.Result[K, A]]{combineBySession(s.node, site, create, add, merge, spec)}
}

const longestGap = 10 * 365 * 24 * time.Hour

func combineBySession[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A, merge func(A, A) A, spec window.SessionSpec) *node[window.Result[K, A]] {
	job := in.job
	in.needTimes(site)
	if spec.Gap <= 0 || spec.Gap > longestGap {
		job.report(site, fmt.Errorf("window: the gap %v is not between 0 and ten years; try 30*time.Minute", spec.Gap))
	}
	grower := &sessionGrower[K, V, A]{int64(spec.Gap), create, add, merge}
	partials := combine(in, site, grower.fold, grower.unite)

	w := &sessionWindow[K, A]{keyedState: newKeyedState[K, []session[A]](job, site, in.cadence), unite: grower.unite, early: spec.Early}
	w.setSpan(spec.Gap, grower.shift)
	w.open = make([]int, len(w.stripes))
	w.entry.Held = func() int { return sumOf(w.open) * table.SizeOf[session[A]]() }
	w.result = newNode[window.Result[K, A]](job, site, in.cadence)
	w.result.timed = !spec.Early
	if spec.Early {
		w.result.cadence.early = site.Name
	}
	w.eachBatch(func(step *engine.Step) {
		w.floor = step.Bounds.Floor
		step.Parallel(len(w.stripes), func(lane *engine.Lane, i int) {
			grown := w.update(step, lane, w.stripes[i], partials[i])
			w.open[i] = max(w.open[i]+grown, w.stripes[i].Len())
		})
	})
	return w.result
}

// A sessionWindow keeps each key's open sessions, with a timer for the first.
type sessionWindow[K comparable, A any] struct {
	*keyedState[K, []session[A]]
	unite  func(a, b []session[A]) []session[A]
	early  bool
	open   []int // by stripe, about how many sessions
	result *node[window.Result[K, A]]
	// floor is the watermark before this batch. A session that a cut gap has ended
	// before it takes that time, so that later windows still count it.
	floor int64
}

// update returns how many more sessions are open than were.
func (w *sessionWindow[K, A]) update(step *engine.Step, lane *engine.Lane, stripe *stateStripe[K, []session[A]], partials buffer[Pair[K, []session[A]]]) (grown int) {
	partials.drain(step, func(chunk []Pair[K, []session[A]]) {
		for i, id := range stripe.Insert(table.KeysOf(chunk)) {
			before := stripe.At(id.Abs()).value
			after := w.unite(before, chunk[i].Value)
			stripe.set(id.Abs(), after, true)
			grown += len(after) - len(before)
		}
	})
	out, until := w.result.timedOutput(lane), step.Stamp.Watermark
	if step.Flush {
		until = 2*farFuture - 1
	}
	for _, id := range stripe.changed {
		if grown -= w.close(stripe, id, until, out); w.early {
			w.emit(out, stripe.Key(id), w.codec.Values.Clone(stripe.At(id).value), true)
		}
	}
	for _, key := range stripe.agenda.Due(until) {
		grown -= w.close(stripe, table.ID(key), until, out)
		w.arm(stripe, table.ID(key))
	}
	out.flush()
	return grown
}

// close emits those of a key's sessions that have ended, and counts them.
func (w *sessionWindow[K, A]) close(stripe *stateStripe[K, []session[A]], id table.ID, until int64, out *timedOutput[window.Result[K, A]]) int {
	sessions, n := stripe.At(id).value, 0
	for n < len(sessions) && sessions[n].End <= until {
		n++
	}
	if n > 0 {
		w.emit(out, stripe.Key(id), sessions[:n], false)
		stripe.set(id, sessions[n:], n < len(sessions))
	}
	var times entry.Times
	if n < len(sessions) {
		times.Timer = sessions[n].End
	}
	stripe.setTimes(id, times)
	return n
}

func (w *sessionWindow[K, A]) emit(out *timedOutput[window.Result[K, A]], key K, sessions []session[A], early bool) {
	for _, s := range sessions {
		out.add(window.Result[K, A]{Key: key, Start: time.Unix(0, s.Start), End: time.Unix(0, s.End), Value: s.Value, Early: early}, max(s.End-1, w.floor))
	}
}
