package batch

import (
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// Transform replaces each whole batch, empty or not, with the records that f returns.
// It runs on the leading shard.
func Transform(in *flow.Node, site *worker.Site, results erased.Type, f func(*engine.Step, flow.Batch) erased.Slice) *flow.Node {
	in = in.ToLeader(site)
	take, result := in.Batches(site), in.StageOutput(site, results)
	result.FinishWhole(in.Placement, func(step *engine.Step) { result.EmitAll(step, f(step, take(step)), nil) })
	return result
}

// Sort orders each batch by compare, ascending.
func Sort[T any](in flow.Of[T], site *worker.Site, compare func(a, b T) int) flow.Of[T] {
	return flow.Of[T]{Node: sortInParallel(in.Node, site,
		func(part erased.Slice) { slices.SortFunc(erased.As[T](part), compare) },
		func(a, b erased.Slice) erased.Slice {
			return erased.Of(MergeSorted(erased.As[T](a), erased.As[T](b), compare))
		})}
}

// sortInParallel sorts a part on each worker, and merges the parts two by two. It
// is not inlined, since that would copy its closures for each type of record.
//
//go:noinline
func sortInParallel(in *flow.Node, site *worker.Site, sort func(erased.Slice), merge func(a, b erased.Slice) erased.Slice) *flow.Node {
	return Transform(in, site, in.Type, func(step *engine.Step, batch flow.Batch) erased.Slice {
		records := batch.Records
		parts := slices.Collect(records.Chunks(max(flow.TaskSize, records.Len()/len(step.Lanes)+1)))
		step.Parallel(len(parts), func(_ *worker.Lane, i int) { sort(parts[i]) })
		return erased.Concat(flow.MergeInPairs(step, parts, merge))
	})
}

// MergeSorted merges two sorted slices into a new one. Of equal elements, a's come first.
func MergeSorted[T any](a, b []T, compare func(a, b T) int) []T {
	merged := make([]T, len(a)+len(b))
	i := 0
	for ; len(a) > 0 && len(b) > 0; i++ {
		if compare(a[0], b[0]) <= 0 {
			merged[i], a = a[0], a[1:]
		} else {
			merged[i], b = b[0], b[1:]
		}
	}
	copy(merged[i+copy(merged[i:], a):], b)
	return merged
}
