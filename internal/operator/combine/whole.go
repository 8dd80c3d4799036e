package combine

import (
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// An accumulator aggregates a whole batch, or the part of it that one lane has.
type accumulator struct {
	// add takes records, and merge the results of another accumulator.
	add, merge flow.Consumer
	// take returns the results so far, and starts afresh.
	take func() erased.Slice
}

// whole aggregates each batch within each process, and then on the leading shard.
func whole(in *flow.Node, site *worker.Site, results erased.Type, create func() accumulator) *flow.Node {
	partials := wholeWithinProcess(in, site, results, create)
	if in.IsPlaced(flow.WithLeader) {
		return partials
	}
	return wholeWithinProcess(partials.ToLeader(site), site, results, func() accumulator {
		a := create()
		a.add = a.merge
		return a
	})
}

func wholeWithinProcess(in *flow.Node, site *worker.Site, results erased.Type, create func() accumulator) *flow.Node {
	byLane, refers := make([]accumulator, in.Graph.Lanes()), erased.Refers(results.Reflect())
	in.Consume(site, func(lane *worker.Lane) flow.Consumer {
		partial := create()
		byLane[lane.Index] = partial
		return func(chunk erased.Slice) {
			partial.add(chunk)
			lane.Held.Block = lane.Held.Block || refers
		}
	})
	result := in.StageOutput(site, results)
	result.FinishWhole(in.Placement, func(step *engine.Step) {
		step.Serial(func(lane *worker.Lane) {
			sum := create()
			for _, from := range step.Lanes {
				if partial := byLane[from.Index]; partial.take != nil {
					sum.merge(partial.take())
				}
			}
			result.Emitter(lane)(sum.take())
		})
	})
	return result
}

// Count returns the number of records in each batch, even if that is 0.
func Count(in *flow.Node, site *worker.Site) flow.Of[int] {
	return total(in, site, erased.Slice.Len)
}

// Sum returns the sum of each batch, even if that is empty.
func Sum(in flow.Of[int], site *worker.Site) flow.Of[int] { return total(in.Node, site, sumOf) }

func total(in *flow.Node, site *worker.Site, measure func(erased.Slice) int) flow.Of[int] {
	return flow.Of[int]{Node: whole(in, site, erased.TypeOf[int](), func() accumulator {
		sum := 0
		return accumulator{
			add:   func(chunk erased.Slice) { sum += measure(chunk) },
			merge: func(sums erased.Slice) { sum += sumOf(sums) },
			take: func() erased.Slice {
				result := []int{sum}
				sum = 0
				return erased.Of(result)
			},
		}
	})}
}

func sumOf(numbers erased.Slice) (sum int) {
	for _, n := range erased.As[int](numbers) {
		sum += n
	}
	return sum
}

// Reduce merges the records of each batch into one, or none if it is empty.
func Reduce[T any](in flow.Of[T], site *worker.Site, reduce func(T, T) T) flow.Of[T] {
	unshare := codec.Unshare[T]()
	return flow.Of[T]{Node: whole(in.Node, site, in.Node.Type, func() accumulator {
		var result []T // empty until there is one
		add := func(chunk erased.Slice) {
			records := erased.As[T](chunk)
			if len(records) == 0 {
				return
			}
			if result == nil {
				result, records = []T{unshare(records[0])}, records[1:]
			}
			sum := result[0]
			for _, record := range records {
				sum = reduce(sum, record)
			}
			result[0] = sum
		}
		return accumulator{add, add, func() (taken erased.Slice) {
			taken, result = erased.Of(result), nil
			return taken
		}}
	})}
}
