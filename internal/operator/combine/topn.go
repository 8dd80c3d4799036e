package combine

import (
	"slices"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// TopN returns the n largest records of each batch, largest first.
func TopN[T any](in flow.Of[T], site *worker.Site, n int, compare func(a, b T) int) flow.Of[T] {
	checkN(in.Node.Graph, site, n)
	return flow.Of[T]{Node: whole(in.Node, site, in.Node.Type, func() accumulator {
		var best candidates[T]
		add := func(chunk erased.Slice) { best = offer(best, erased.As[T](chunk), n, compare) }
		return accumulator{add, add, func() (taken erased.Slice) {
			taken, best = erased.Of(trim(best, n, compare).Records), candidates[T]{}
			return taken
		}}
	})}
}

// TopNByKey returns each key of a batch with its n largest values, largest first.
func TopNByKey[K comparable, V any](in flow.Of[flow.Pair[K, V]], site *worker.Site, n int, compare func(a, b V) int) flow.Of[flow.Pair[K, []V]] {
	checkN(in.Node.Graph, site, n)
	all := ByKey(in, site, Funcs[V, candidates[V]]{
		Create: func(value V) candidates[V] { return candidates[V]{Records: []V{value}} },
		Add:    func(best candidates[V], value V) candidates[V] { return offer(best, []V{value}, n, compare) },
		Merge:  func(a, b candidates[V]) candidates[V] { return offer(a, b.Records, n, compare) },
	})
	return flow.MapValues(all, site, func(best candidates[V]) []V { return trim(best, n, compare).Records })
}

func checkN(g *flow.Graph, site *worker.Site, n int) {
	if n < 1 {
		g.Refusef(site, "n is %d; it must be at least 1", n)
	}
}

// candidates are the records that may be among the n largest. They pile up to twice
// that and are then sorted, so most records cost one comparison. They pass between
// shards, so the field names are part of the format.
type candidates[T any] struct {
	Records []T
	// Full says that the first n records are in order.
	Full bool
}

func offer[T any](best candidates[T], records []T, n int, compare func(a, b T) int) candidates[T] {
	for _, record := range records {
		if best.Full && compare(record, best.Records[n-1]) <= 0 {
			continue
		}
		best.Records = append(best.Records, record)
		if len(best.Records)/2 >= n {
			best = trim(best, n, compare)
		}
	}
	return best
}

func trim[T any](best candidates[T], n int, compare func(a, b T) int) candidates[T] {
	slices.SortFunc(best.Records, func(a, b T) int { return compare(b, a) })
	return candidates[T]{best.Records[:min(n, len(best.Records))], len(best.Records) >= n}
}
