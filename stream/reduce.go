package stream

import (
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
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
	return keyedOf(combine.ByKey(flow.MapToPair(s.in, site, withOne[T]), site, combine.Reducing(Sum[int])))
}

func withOne[T any](record T) (T, int) { return record, 1 }

// Count gives the number of records in each batch, even if that is 0. The job's
// reports show it too, so the result needs no consumer.
func (s Stream[T]) Count() Stream[int] { return count(s.in.Node, flow.NewSite("Count")) }

func count(in *flow.Node, site *worker.Site) Stream[int] {
	in.Graph.AllowEnd(site)
	return Stream[int]{combine.Count(in, site)}
}

// Reduce merges the records of each batch into one, or none if it is empty.
// The rules for reduce are those of [Keyed.ReduceByKey].
func (s Stream[T]) Reduce(reduce func(T, T) T) Stream[T] {
	return Stream[T]{combine.Reduce(s.in, flow.NewSite("Reduce"), reduce)}
}
