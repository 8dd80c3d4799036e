package stream

import (
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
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
