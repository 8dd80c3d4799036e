package windows

import (
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/combine"
	"github.com/weirstream/weir/window"
)

// WithBounds gives each pair the bounds of its window.
func WithBounds[K comparable, V any](in flow.Of[flow.Pair[K, V]], site *worker.Site) flow.Of[window.Result[K, V]] {
	if !in.Node.Timing.Windowed() {
		in.Node.Graph.Refusef(site, "the stream is in no window; put one such as ReduceByKeyAndWindow before it")
	}
	take, result := in.Node.Batches(site), flow.StageOutput[window.Result[K, V]](in.Node, site)
	result.Node.FinishWhole(in.Node.Placement, func(step *engine.Step) {
		b := take(step)
		flow.MapAll(step, result, erased.As[flow.Pair[K, V]](b.Records), nil, func(p flow.Pair[K, V]) window.Result[K, V] {
			return window.Result[K, V]{Key: p.Key, Start: b.Start, End: b.Time, Value: p.Value, Early: b.Early}
		})
	})
	return result
}

// Count returns the number of records in each window, even if that is 0.
func Count[T any](in flow.Of[T], site *worker.Site, spec window.Spec) flow.Of[int] {
	sizes := flow.Fuse(in, site, func(out *flow.Output[int], chunk []T) { out.Add(len(chunk)) })
	return sum(sizes, site, spec)
}

func sum(in flow.Of[int], site *worker.Site, spec window.Spec) flow.Of[int] {
	return combine.Sum(Reduce(in, site, func(a, b int) int { return a + b }, spec), site)
}
