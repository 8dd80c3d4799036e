package stream

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// JoinWithin gives f of every two values, one from each stream, that have the
// same key and are at most a span apart in event time. A result has the later of
// their times. The checkpoint keeps each value, under name, for that span.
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
	return flatMap(m.result, site, func(all, results []Pair[K, R]) []Pair[K, R] { return append(all, results...) })
}

// match meets only values that are within the span, since the rest have expired.
func (j spanJoin[K, V, W, R]) match(key K, next side[V, W], state *State[joinState[V, W]]) (results []Pair[K, R]) {
	held, _ := state.Get()
	until := state.now + int64(j.span)
	if next.IsRight {
		for i, left := range held.Lefts {
			held.Lefts[i].Matched, results = true, append(results, Pair[K, R]{key, j.f(left.Value, next.Right, true)})
		}
		held.Rights = append(held.Rights, joinValue[W]{Until: until, Value: next.Right})
	} else {
		for _, right := range held.Rights {
			results = append(results, Pair[K, R]{key, j.f(next.Left, right.Value, true)})
		}
		held.Lefts = append(held.Lefts, joinValue[V]{until, next.Left, len(results) > 0})
	}
	held.keepIn(state)
	return results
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

// keepIn stores the values, with a timer for the oldest.
func (s joinState[V, W]) keepIn(state *State[joinState[V, W]]) {
	oldest := make([]int64, 0, 2)
	if len(s.Lefts) > 0 {
		oldest = append(oldest, s.Lefts[0].Until)
	}
	if len(s.Rights) > 0 {
		oldest = append(oldest, s.Rights[0].Until)
	}
	if len(oldest) == 0 {
		state.Remove()
		return
	}
	state.Set(s)
	state.SetTimer(time.Unix(0, slices.Min(oldest)))
}
