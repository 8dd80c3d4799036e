package keyed

import (
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// JoinWithin gives f of every two values that have the same key and are at most a span
// apart in event time. If keepLeft is set, it also gives f of each left value that found
// no match, with false.
func JoinWithin[K comparable, V, W, R any](left flow.Of[flow.Pair[K, V]], right flow.Of[flow.Pair[K, W]], site *worker.Site, span time.Duration, keepLeft bool, f func(V, W, bool) R) flow.Of[flow.Pair[K, R]] {
	left.Node.NeedTimes(site)
	right.Node.NeedTimes(site)
	if span < 0 || span >= flow.FarFuture {
		left.Node.Graph.Refusef(site, "the span %v is out of range; try time.Minute", span)
	}
	sides := flow.Union(site,
		flow.MapValues(left, site, func(v V) side[V, W] { return side[V, W]{Left: v} }).Node,
		flow.MapValues(right, site, func(w W) side[V, W] { return side[V, W]{Right: w, IsRight: true} }).Node)
	j := spanJoin[K, V, W, R]{span, keepLeft, f}
	m := Map(flow.Of[flow.Pair[K, side[V, W]]]{Node: sides}, site, j.match)
	m.OnTimer, m.flushes = j.expire, true
	setSpan(m.State, span, j.shift)
	return flow.FlatMap(m.Result, site, func(all, results []flow.Pair[K, R]) []flow.Pair[K, R] { return append(all, results...) })
}

// The field names of these three are part of the format.
type (
	// A side is a value from either stream.
	side[V, W any] struct {
		Left    V
		Right   W
		IsRight bool
	}
	// joinState has a key's values, oldest first.
	joinState[V, W any] struct {
		Lefts  []joinValue[V]
		Rights []joinValue[W]
	}
	joinValue[V any] struct {
		Until   int64
		Value   V
		Matched bool
	}
)

type spanJoin[K comparable, V, W, R any] struct {
	span     time.Duration
	keepLeft bool
	f        func(V, W, bool) R
}

// match pairs a new value with those of the other side. It passes over values whose
// span has ended, which may still be there if a new run has shortened the span.
func (j spanJoin[K, V, W, R]) match(key K, next side[V, W], state *Handle[joinState[V, W]]) (results []flow.Pair[K, R]) {
	held, _ := state.Get()
	until := state.now + int64(j.span)
	if next.IsRight {
		lefts := lastingUntil(held.Lefts, state.now)
		for i, left := range lefts {
			lefts[i].Matched = true
			results = append(results, flow.Pair[K, R]{key, j.f(left.Value, next.Right, true)})
		}
		held.Rights = append(held.Rights, joinValue[W]{Until: until, Value: next.Right})
	} else {
		for _, right := range lastingUntil(held.Rights, state.now) {
			results = append(results, flow.Pair[K, R]{key, j.f(next.Left, right.Value, true)})
		}
		held.Lefts = append(held.Lefts, joinValue[V]{until, next.Left, len(results) > 0})
	}
	held.keepIn(state)
	return results
}

// lastingUntil returns the values that a record of a given time can still match.
func lastingUntil[V any](values []joinValue[V], at int64) []joinValue[V] {
	for len(values) > 0 && values[0].Until < at {
		values = values[1:]
	}
	return values
}

func (j spanJoin[K, V, W, R]) expire(key K, state *Handle[joinState[V, W]]) (results []flow.Pair[K, R]) {
	held, _ := state.Get()
	for ; len(held.Lefts) > 0 && held.Lefts[0].Until <= state.now; held.Lefts = held.Lefts[1:] {
		if left := held.Lefts[0]; j.keepLeft && !left.Matched {
			results = append(results, flow.Pair[K, R]{key, j.f(left.Value, *new(W), false)})
		}
	}
	for len(held.Rights) > 0 && held.Rights[0].Until <= state.now {
		held.Rights = held.Rights[1:]
	}
	held.keepIn(state)
	return results
}

// shift is the join's [shiftFunc]. Every value is from before the watermark, which
// bounds its end even if the span that it was stored with is not known.
func (j spanJoin[K, V, W, R]) shift(held joinState[V, W], by, watermark int64) (joinState[V, W], int64) {
	latest := watermark - 1 + int64(j.span)
	shiftValues(held.Lefts, by, latest)
	shiftValues(held.Rights, by, latest)
	return held, held.firstEnd()
}

func shiftValues[V any](values []joinValue[V], by, latest int64) {
	for i := range values {
		values[i].Until = min(values[i].Until+by, latest)
	}
}

// keepIn stores the values, with a timer for the oldest.
func (s joinState[V, W]) keepIn(state *Handle[joinState[V, W]]) {
	if len(s.Lefts)+len(s.Rights) == 0 {
		state.Remove()
		return
	}
	state.Set(s)
	state.SetTimer(Deadline(time.Unix(0, s.firstEnd())))
}

func (s joinState[V, W]) firstEnd() int64 { return min(firstEnd(s.Lefts), firstEnd(s.Rights)) }

func firstEnd[V any](values []joinValue[V]) int64 {
	if len(values) == 0 {
		return engine.Never
	}
	return values[0].Until
}
