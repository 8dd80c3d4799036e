package keyed

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/flow"
)

func byTime[T any](a, b flow.Stamped[T]) int { return cmp.Compare(a.At, b.At) }

// timesOf returns the times of some records of type flow.Stamped[T].
func timesOf[T any](records erased.Slice) []int64 {
	all, times := erased.As[flow.Stamped[T]](records), make([]int64, records.Len())
	for i := range all {
		times[i] = all[i].At
	}
	return times
}

func unzip[T any](all []flow.Stamped[T]) (records []T, times []int64) {
	records, times = make([]T, len(all)), make([]int64, len(all))
	for i, s := range all {
		records[i], times[i] = s.Record, s.At
	}
	return records, times
}

// sortByTime returns the records in order of time. Those of one time keep their order.
func sortByTime[T any](all []flow.Stamped[T]) []flow.Stamped[T] {
	return erased.As[flow.Stamped[T]](sortBy(timesOf[T](erased.Of(all)), erased.Of(all)))
}

// sortBy sorts times in place, and returns their records in the same, stable, order.
func sortBy(times []int64, records erased.Slice) erased.Slice {
	if slices.IsSorted(times) {
		return records
	}
	order := make([]flow.Stamped[int32], len(times))
	for i, at := range times {
		order[i] = flow.Stamped[int32]{At: at, Record: int32(i)}
	}
	slices.SortStableFunc(order, byTime)
	indexes, sorted := unzip(order)
	copy(times, sorted)
	return erased.Slice{}.Pick(records, indexes)
}
