package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/engine"
)

// Transform replaces each whole batch, empty or not, with the records that f
// returns. The batch's slice is f's to change or keep. It runs on one worker.
func (s Stream[T]) Transform[U any](f func(Batch[T]) []U) Stream[U] {
	return Stream[U]{wholeBatch(s.node, newSite("Transform"), func(step *engine.Step, batch Batch[T], result *node[U]) {
		var results []U
		step.Serial(func(*engine.Lane) { results = f(batch) })
		result.emitAll(step, results)
	})}
}

// Sort orders each batch by compare, ascending. Records that compare equal come
// in no particular order.
func (s Stream[T]) Sort(compare func(a, b T) int) Stream[T] {
	return Stream[T]{wholeBatch(s.node, newSite("Sort"), func(step *engine.Step, batch Batch[T], result *node[T]) {
		result.emitAll(step, parallelSort(step, batch.Records, compare))
	})}
}

// Sort is [Stream.Sort] for pairs, which [ByKey] and [ByValue] can order.
func (s Keyed[K, V]) Sort(compare func(a, b Pair[K, V]) int) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Sort(compare)}
}

// wholeBatch adds an operator that is given each batch's records, in order.
func wholeBatch[T, U any](in *node[T], site *engine.Site, finish func(*engine.Step, Batch[T], *node[U])) *node[U] {
	in = toLeader(in, site)
	records, result := collect(in, site), newNode[U](in.job, site, in.cadence)
	result.finishWhole(in.spread, site, func(step *engine.Step) { finish(step, newBatch(step, in, records.take(step)), result) })
	return result
}

// parallelSort sorts a part on each worker, and merges the parts two by two.
func parallelSort[T any](step *engine.Step, records []T, compare func(a, b T) int) []T {
	parts := slices.Collect(slices.Chunk(records, max(taskSize, len(records)/len(step.Lanes)+1)))
	step.Parallel(len(parts), func(_ *engine.Lane, i int) { slices.SortFunc(parts[i], compare) })
	for len(parts) > 1 {
		half := (len(parts) + 1) / 2
		step.Parallel(len(parts)-half, func(_ *engine.Lane, i int) { parts[i] = mergeSorted(parts[i], parts[half+i], compare) })
		parts, records = parts[:half], parts[0]
	}
	return records
}

func mergeSorted[T any](a, b []T, compare func(a, b T) int) []T {
	merged := make([]T, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if compare(a[0], b[0]) <= 0 {
			merged, a = append(merged, a[0]), a[1:]
		} else {
			merged, b = append(merged, b[0]), b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
