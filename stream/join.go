package stream

import (
	"time"

	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
	"github.com/weirstream/weir/internal/operator/keyed"
)

// Join gives f of every two values, one from each stream, that have the same
// key in the same batch. The streams must emit with the same period.
func (s Keyed[K, V]) Join[W, R any](other Keyed[K, W], f func(V, W) R) Keyed[K, R] {
	return keyedOf(batch.Join(s.pairs(), other.pairs(), flow.NewSite("Join"), batch.Outer{}, func(v V, _ bool, w W, _ bool) R { return f(v, w) }))
}

// LeftOuterJoin is Join, and also gives f of each of this stream's values whose
// key the other lacks, with hasRight false.
func (s Keyed[K, V]) LeftOuterJoin[W, R any](other Keyed[K, W], f func(left V, right W, hasRight bool) R) Keyed[K, R] {
	return keyedOf(batch.Join(s.pairs(), other.pairs(), flow.NewSite("LeftOuterJoin"), batch.Outer{Left: true}, func(v V, _ bool, w W, hasW bool) R { return f(v, w, hasW) }))
}

// RightOuterJoin is Join, and also gives f of each of the other's values whose
// key this stream lacks, with hasLeft false.
func (s Keyed[K, V]) RightOuterJoin[W, R any](other Keyed[K, W], f func(left V, hasLeft bool, right W) R) Keyed[K, R] {
	return keyedOf(batch.Join(s.pairs(), other.pairs(), flow.NewSite("RightOuterJoin"), batch.Outer{Right: true}, func(v V, hasV bool, w W, _ bool) R { return f(v, hasV, w) }))
}

// FullOuterJoin is Join, and also gives f of each value of either stream whose
// key the other lacks.
func (s Keyed[K, V]) FullOuterJoin[W, R any](other Keyed[K, W], f func(left V, hasLeft bool, right W, hasRight bool) R) Keyed[K, R] {
	return keyedOf(batch.Join(s.pairs(), other.pairs(), flow.NewSite("FullOuterJoin"), batch.Outer{Left: true, Right: true}, f))
}

// CoGroup gives, for each key in either stream's batch, f of its values in both.
// The slices are in order, and are f's to change or keep.
func (s Keyed[K, V]) CoGroup[W, R any](other Keyed[K, W], f func(left []V, right []W) R) Keyed[K, R] {
	return keyedOf(batch.CoGroup(s.pairs(), other.pairs(), flow.NewSite("CoGroup"), func(out *flow.Output[flow.Pair[K, R]], key K, left []V, right []W) {
		out.Add(flow.Pair[K, R]{key, f(left, right)})
	}))
}

// JoinWithin gives f of every two values, one from each stream, that have the
// same key and are at most a span apart in event time. A result has the later of
// their times. The checkpoint keeps each value, under name, for that span. A new
// span applies to the values that it still has.
func (s Keyed[K, V]) JoinWithin[W, R any](name string, other Keyed[K, W], span time.Duration, f func(V, W) R) Keyed[K, R] {
	site := named(s.Stream, "JoinWithin", name)
	return keyedOf(keyed.JoinWithin(s.pairs(), other.pairs(), site, span, false, func(v V, w W, _ bool) R { return f(v, w) }))
}

// LeftOuterJoinWithin is JoinWithin, and also gives f of each of this stream's
// values that found no match, with hasRight false, once its span has passed.
func (s Keyed[K, V]) LeftOuterJoinWithin[W, R any](name string, other Keyed[K, W], span time.Duration, f func(left V, right W, hasRight bool) R) Keyed[K, R] {
	return keyedOf(keyed.JoinWithin(s.pairs(), other.pairs(), named(s.Stream, "LeftOuterJoinWithin", name), span, true, f))
}
