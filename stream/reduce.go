package stream

import (
	"reflect"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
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
	return keyed(combineByKey(s.node, newSite("ReduceByKey"), ownCopy[V](), reduce, reduce))
}

// CombineByKey is ReduceByKey with an accumulator of its own type. Create makes
// one from a value, add adds a value to one, and merge joins two. Add and merge
// may change their first argument. The result must not depend on the order of
// the values.
func (s Keyed[K, V]) CombineByKey[A any](create func(V) A, add func(A, V) A, merge func(A, A) A) Keyed[K, A] {
	return keyed(combineByKey(s.node, newSite("CombineByKey"), create, add, merge))
}

// CountByValue gives each distinct record of a batch with its count. It is a
// function because a method could not ask that T be comparable.
func CountByValue[T comparable](s Stream[T]) Keyed[T, int] {
	site := newSite("CountByValue")
	return keyed(combineByKey(mapToPair(s.node, site, one[T]), site, identity, Sum[int], Sum[int]))
}

func one[T any](record T) (T, int) { return record, 1 }

// Count gives the number of records in each batch, even if that is 0.
func (s Stream[T]) Count() Stream[int] {
	return Stream[int]{total(s.node, newSite("Count"), func(chunk []T) int { return len(chunk) })}
}

// Reduce merges the records of each batch into one, or none if it is empty.
// The rules for reduce are those of [Keyed.ReduceByKey].
func (s Stream[T]) Reduce(reduce func(T, T) T) Stream[T] {
	return Stream[T]{reduceAll(s.node, newSite("Reduce"), reduce)}
}

func total[T any](in *node[T], site *engine.Site, measure func([]T) int) *node[int] {
	return aggregate(in, site, func(sum int, chunk []T) int { return sum + measure(chunk) },
		func(sum int, sums []int) int { return sum + sumOf(sums) }, func(sum int) []int { return []int{sum} })
}

// reduceAll keeps a lane's result in a slice, which is empty until there is one.
func reduceAll[T any](in *node[T], site *engine.Site, reduce func(T, T) T) *node[T] {
	own := ownCopy[T]()
	add := func(result, chunk []T) []T {
		if len(chunk) == 0 {
			return result
		}
		if result == nil {
			result, chunk = []T{own(chunk[0])}, chunk[1:]
		}
		sum := result[0]
		for _, record := range chunk {
			sum = reduce(sum, record)
		}
		result[0] = sum
		return result
	}
	return aggregate(in, site, add, add, identity)
}

// aggregate folds a batch into a zero value, and emits the results of that. Merge
// folds in the results of some other part of the batch.
func aggregate[T, A, U any](in *node[T], site *engine.Site, add func(A, []T) A, merge func(A, []U) A, results func(A) []U) *node[U] {
	if in.job.shard.Alone() || in.spread == withLeader {
		return aggregateHere(in, site, add, merge, results)
	}
	return aggregateHere(toLeader(aggregateHere(in, site, add, merge, results), site), site, merge, merge, results)
}

func aggregateHere[T, A, U any](in *node[T], site *engine.Site, add func(A, []T) A, merge func(A, []U) A, results func(A) []U) *node[U] {
	partials, pins := make([]*A, in.job.lanes()), codec.Refers(reflect.TypeFor[U]())
	in.consume(site, func(lane *engine.Lane) func([]T) {
		partial := new(A)
		partials[lane.Index] = partial
		return func(chunk []T) {
			if *partial = add(*partial, chunk); pins {
				lane.Pin()
			}
		}
	})
	result := newNode[U](in.job, site, in.cadence)
	result.finishWhole(in.spread, site, func(step *engine.Step) {
		step.Serial(func(lane *engine.Lane) {
			var sum, zero A
			for _, from := range step.Lanes {
				if partial := partials[from.Index]; partial != nil {
					sum, *partial = merge(sum, results(*partial)), zero
				}
			}
			result.emitter(lane)(results(sum))
		})
	})
	return result
}
