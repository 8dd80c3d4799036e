package stream

import (
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
)

// Transform replaces each whole batch, empty or not, with the records that f
// returns. The batch's slice is f's to change or keep. It runs on one worker.
func (s Stream[T]) Transform[U any](f func(Batch[T]) []U) Stream[U] {
	return streamOf[U](batch.Transform(s.in.Node, flow.NewSite("Transform"), erased.TypeOf[U](), func(step *engine.Step, b flow.Batch) (results erased.Slice) {
		step.Serial(func(*worker.Lane) { results = erased.Of(f(batchOf[T](b))) })
		return results
	}))
}

// Sort orders each batch by compare, ascending. Records that compare equal come
// in no particular order.
func (s Stream[T]) Sort(compare func(a, b T) int) Stream[T] {
	return Stream[T]{batch.Sort(s.in, flow.NewSite("Sort"), compare)}
}

// Sort is [Stream.Sort] for pairs, which [ByKey] and [ByValue] can order.
func (s Keyed[K, V]) Sort(compare func(a, b Pair[K, V]) int) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Sort(compare)}
}
