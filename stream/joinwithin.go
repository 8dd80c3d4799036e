package stream

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// JoinWithin gives f of every two values, one from each stream, that have the
// same key and are at most a span apart in event time. A result has the later of
// their times. The checkpoint keeps each value, under name, for that span. A new
// span applies to the values that it still has.
func (s Keyed[K, V]) JoinWithin[W, R any](name string, other Keyed[K, W], span time.Duration, f func(V, W) R) Keyed[K, R] {
	site := s.node.job.namedSite("JoinWithin", name)
	return keyed(joinWithin(s.node, other.node, site, spanJoin[K, V, W, R]{span, false, func(v V, w W, _ bool) R { return f(v, w) }}))
}

// LeftOuterJoinWithin is JoinWithin, and also gives f of each of this stream's
// values that found no match, with hasRight false, once its span has passed.
func (s Keyed[K, V]) LeftOuterJoinWithin[W, R any](name string, other Keyed[K, W], span time.Duration, f func(left V, right W, hasRight bool) R) Keyed[K, R] {
	site := s.node.job.namedSite("LeftOuterJoinWithin", name)
	return keyed(joinWithin(s.node, other.node, site, spanJoin[K, V, W, R]{span, true, f}))
}

// The field names of these three are part of the format.
type (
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

func joinWithin[K comparable, V, W, R any](left *node[Pair[K, V]], right *node[Pair[K, W]], site *engine.Site, j spanJoin[K, V, W, R]) *node[Pair[K, R]] {
	left.needTimes(site)
	right.needTimes(site)
	if j.span < 0 || j.span >= farFuture {
		left.job.report(site, fmt.Errorf("the span %v is out of range; try time.Minute", j.span))
	}
	sides := union(site,
		mapValues(left, site, func(v V) side[V, W] { return side[V, W]{Left: v} }),
		mapValues(right, site, func(w W) side[V, W] { return side[V, W]{Right: w, IsRight: true} }))
	m := mapWithState(sides, site, j.match)
	m.onTimer, m.flushes = j.expire, true
	m.setSpan(j.span, j.shift)
	return flatMap(m.result, site, func(all, results []Pair[K, R]) []Pair[K, R] { return append(all, results...) })
}

// match passes over a value that has ended, as one does at once when the span is cut.
func (j spanJoin[K, V, W, R]) match(key K, next side[V, W], state *State[joinState[V, W]]) (results []Pair[K, R]) {
	held, _ := state.Get()
	until := state.now + int64(j.span)
	if next.IsRight {
		lefts := lastingUntil(held.Lefts, state.now)
		for i, left := range lefts {
			lefts[i].Matched, results = true, append(results, Pair[K, R]{key, j.f(left.Value, next.Right, true)})
		}
		held.Rights = append(held.Rights, joinValue[W]{Until: until, Value: next.Right})
	} else {
		for _, right := range lastingUntil(held.Rights, state.now) {
			results = append(results, Pair[K, R]{key, j.f(next.Left, right.Value, true)})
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

func (j spanJoin[K, V, W, R]) expire(key K, state *State[joinState[V, W]]) (results []Pair[K, R]) {
	held, _ := state.Get()
	for ; len(held.Lefts) > 0 && held.Lefts[0].Until <= state.now; held.Lefts = held.Lefts[1:] {
		if left := held.Lefts[0]; j.keepLeft && !left.Matched {
			results = append(results, Pair[K, R]{key, j.f(left.Value, *new(W), false)})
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
func (s joinState[V, W]) keepIn(state *State[joinState[V, W]]) {
	if len(s.Lefts)+len(s.Rights) == 0 {
		state.Remove()
		return
	}
	state.Set(s)
	state.SetTimer(time.Unix(0, s.firstEnd()))
}

func (s joinState[V, W]) firstEnd() int64 { return min(firstEnd(s.Lefts), firstEnd(s.Rights)) }

func firstEnd[V any](values []joinValue[V]) int64 {
	if len(values) == 0 {
		return engine.Never
	}
	return values[0].Until
}
