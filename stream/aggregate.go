package stream

import (
	"cmp"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
	"github.com/weirstream/weir/internal/operator/combine"
)

// A Number is any integer or float.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum is the reduce function that adds.
func Sum[N Number](a, b N) N { return a + b }

// ReduceByKey gives one pair for each key in a batch, by merging its values two
// at a time. Reduce must be associative and commutative. It may change its first
// argument, as in merging two maps, if V is a type that a checkpoint could hold.
func (s Keyed[K, V]) ReduceByKey(reduce func(V, V) V) Keyed[K, V] {
	return keyedOf(combine.ByKey(s.pairs(), flow.NewSite("ReduceByKey"), combine.Reducing(reduce)))
}

// CombineByKey is ReduceByKey with an accumulator of its own type. Create makes
// one from a value, add adds a value to one, and merge joins two. Add and merge
// may change their first argument. The result must not depend on the order of
// the values.
func (s Keyed[K, V]) CombineByKey[A any](create func(V) A, add func(A, V) A, merge func(A, A) A) Keyed[K, A] {
	return keyedOf(combine.ByKey(s.pairs(), flow.NewSite("CombineByKey"), combine.Funcs[V, A]{Create: create, Add: add, Merge: merge}))
}

// CountByValue gives each distinct record of a batch with its count. It is a
// function because a method could not ask that T be comparable.
func CountByValue[T comparable](s Stream[T]) Keyed[T, int] {
	site := flow.NewSite("CountByValue")
	return keyedOf(combine.ByKey(flow.MapToPair(s.out, site, withOne[T]), site, combine.Reducing(Sum[int])))
}

func withOne[T any](record T) (T, int) { return record, 1 }

// Count gives the number of records in each batch, even if that is 0. The job's
// reports show it too, so the result needs no consumer.
func (s Stream[T]) Count() Stream[int] { return count(s.out.Node, flow.NewSite("Count")) }

func count(in *flow.Node, site *worker.Site) Stream[int] {
	in.Graph.AllowEnd(site)
	return Stream[int]{combine.Count(in, site)}
}

// Reduce merges the records of each batch into one, or none if it is empty.
// The rules for reduce are those of [Keyed.ReduceByKey].
func (s Stream[T]) Reduce(reduce func(T, T) T) Stream[T] {
	return Stream[T]{combine.Reduce(s.out, flow.NewSite("Reduce"), reduce)}
}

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
	return Stream[T]{combine.TopN(s.out, flow.NewSite("TopN"), n, compare)}
}

// TopN is [Stream.TopN] for pairs, which [ByValue] can rank.
func (s Keyed[K, V]) TopN(n int, compare func(a, b Pair[K, V]) int) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.TopN(n, compare)}
}

// TopNByKey gives each key of a batch with its n largest values, largest first.
func (s Keyed[K, V]) TopNByKey(n int, compare func(a, b V) int) Stream[Pair[K, []V]] {
	return streamOf[Pair[K, []V]](combine.TopNByKey(s.pairs(), flow.NewSite("TopNByKey"), n, compare).Node)
}

// GroupByKey gives each key of a batch with all its values, in order. Where a
// ReduceByKey or CombineByKey would do, it is faster and keeps far less.
func (s Keyed[K, V]) GroupByKey() Stream[Pair[K, []V]] {
	return streamOf[Pair[K, []V]](batch.GroupByKey(s.pairs(), flow.NewSite("GroupByKey")).Node)
}

// Transform replaces each whole batch, empty or not, with the records that f
// returns. The batch's slice is f's to change or keep. It runs on one worker.
func (s Stream[T]) Transform[U any](f func(Batch[T]) []U) Stream[U] {
	return streamOf[U](batch.Transform(s.out.Node, flow.NewSite("Transform"), erased.TypeOf[U](), func(step *engine.Step, b flow.Batch) (results erased.Slice) {
		step.Serial(func(*worker.Lane) { results = erased.Of(f(batchOf[T](b))) })
		return results
	}))
}

// Sort orders each batch by compare, ascending. Records that compare equal come
// in no particular order.
func (s Stream[T]) Sort(compare func(a, b T) int) Stream[T] {
	return Stream[T]{batch.Sort(s.out, flow.NewSite("Sort"), compare)}
}

// Sort is [Stream.Sort] for pairs, which [ByKey] and [ByValue] can order.
func (s Keyed[K, V]) Sort(compare func(a, b Pair[K, V]) int) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Sort(compare)}
}
