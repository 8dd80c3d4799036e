package stream

import (
	"reflect"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
)

// A Number is any integer or float.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum is the reduce function that adds.
func Sum[N Number](a, b N) N { return a + b }

// ReduceByKey gives one pair for each key in a batch, by merging its values two
// at a time. Reduce must be associative and commutative.
func (s Keyed[K, V]) ReduceByKey(reduce func(V, V) V) Keyed[K, V] {
	return keyed(combineByKey(s.node, newSite("ReduceByKey"), identity, reduce, reduce))
}

func combineByKey[K comparable, V, A any](in *node[Pair[K, V]], site *engine.Site, create func(V) A, add func(A, V) A, merge func(A, A) A) *node[Pair[K, A]] {
	partials := combine(in, site, create, add)
	tables := perShard(in.job, func() *table.Table[K, A] { return table.New[K, A](identity) })
	result := newNode[Pair[K, A]](in.job, in.cadence)
	result.finishShards(site, func(step *engine.Step, shard int, out *output[Pair[K, A]]) {
		partials[shard].drain(step, func(chunk []Pair[K, A]) { fold(tables[shard], chunk, identity, merge) })
		empty(tables[shard], out)
	})
	return result
}

// accumulate folds a node's chunks into a zero value on each lane. It returns a
// function that takes a batch's partial results.
func accumulate[T, A any](in *node[T], site *engine.Site, add func(A, []T) A) func(*engine.Step) []A {
	partials, pins := make([]*A, in.job.lanes()), codec.Refers(reflect.TypeFor[A]())
	in.consume(site, func(lane *engine.Lane) func([]T) {
		partial := new(A)
		partials[lane.Index] = partial
		return func(chunk []T) {
			if *partial = add(*partial, chunk); pins {
				lane.Pin()
			}
		}
	})
	return func(step *engine.Step) (taken []A) {
		for _, lane := range step.Lanes {
			if partial := partials[lane.Index]; partial != nil {
				taken, *partial = append(taken, *partial), *new(A)
			}
		}
		return taken
	}
}
