package stream

import (
	"cmp"

	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/combine"
)

// ByValue ranks pairs by value. Of two with the same value, the one with the
// smaller key ranks higher, so TopN lists ties by key, ascending.
func ByValue[K, V cmp.Ordered](a, b Pair[K, V]) int {
	if order := cmp.Compare(a.Value, b.Value); order != 0 {
		return order
	}
	return cmp.Compare(b.Key, a.Key)
}

// ByKey orders pairs by key, ascending.
func ByKey[K cmp.Ordered, V any](a, b Pair[K, V]) int { return cmp.Compare(a.Key, b.Key) }

// TopN keeps the n largest records of each batch, largest first. Compare is
// positive if a is larger than b, as cmp.Compare is. Which of two records that
// compare equal is kept may differ from run to run.
func (s Stream[T]) TopN(n int, compare func(a, b T) int) Stream[T] {
	return Stream[T]{combine.TopN(s.in, flow.NewSite("TopN"), n, compare)}
}

// TopN is [Stream.TopN] for pairs, which [ByValue] can rank.
func (s Keyed[K, V]) TopN(n int, compare func(a, b Pair[K, V]) int) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.TopN(n, compare)}
}

// TopNByKey gives each key of a batch with its n largest values, largest first.
func (s Keyed[K, V]) TopNByKey(n int, compare func(a, b V) int) Stream[Pair[K, []V]] {
	return streamOf[Pair[K, []V]](combine.TopNByKey(s.pairs(), flow.NewSite("TopNByKey"), n, compare).Node)
}
