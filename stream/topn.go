package stream

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/engine"
)

// ByValue ranks pairs by value. Of two with the same value, the one with the
// smaller key ranks higher, so TopN lists ties by key, ascending.
func ByValue[K, V cmp.Ordered](a, b Pair[K, V]) int {
	if order := cmp.Compare(a.Value, b.Value); order != 0 {
		return order
	}
	return cmp.Compare(b.Key, a.Key)
}

// ByKey orders pairs by key, ascending.
func ByKey[K cmp.Ordered, V any](a, b Pair[K, V]) int { return cmp.Compare(a.Key, b.Key) }

// TopN keeps the n largest records of each batch, largest first. Compare is
// positive if a is larger than b, as cmp.Compare is. Which of two records that
// compare equal is kept may differ from run to run.
func (s Stream[T]) TopN(n int, compare func(a, b T) int) Stream[T] {
	site := newSite("TopN")
	top := newRanking(s.node.job, site, n, compare)
	return Stream[T]{aggregate(s.node, site, top.addAll, top.addAll, top.best)}
}

// TopN is [Stream.TopN] for pairs, which [ByValue] can rank.
func (s Keyed[K, V]) TopN(n int, compare func(a, b Pair[K, V]) int) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.TopN(n, compare)}
}

// TopNByKey gives each key of a batch with its n largest values, largest first.
func (s Keyed[K, V]) TopNByKey(n int, compare func(a, b V) int) Stream[Pair[K, []V]] {
	site := newSite("TopNByKey")
	top := newRanking(s.node.job, site, n, compare)
	first := func(value V) leaders[V] { return top.add(leaders[V]{}, value) }
	return Stream[Pair[K, []V]]{mapValues(combineByKey(s.node, site, first, top.add, top.merge), site, top.best)}
}

// A ranking finds the n largest records. It lets candidates pile up to twice
// that and then sorts them, so most records cost one comparison.
type ranking[T any] struct {
	n       int
	compare func(a, b T) int
}

// The fields of leaders are exported so that they can pass between shards.
type leaders[T any] struct {
	Records []T
	// Full says that the first n records are in order.
	Full bool
}

func newRanking[T any](job *Job, site *engine.Site, n int, compare func(a, b T) int) ranking[T] {
	if n < 1 {
		job.report(site, fmt.Errorf("n is %d; it must be at least 1", n))
	}
	return ranking[T]{n, compare}
}

func (r ranking[T]) add(l leaders[T], record T) leaders[T] {
	if l.Full && r.compare(record, l.Records[r.n-1]) <= 0 {
		return l
	}
	if l.Records = append(l.Records, record); len(l.Records)/2 >= r.n {
		return r.trim(l)
	}
	return l
}

func (r ranking[T]) addAll(l leaders[T], records []T) leaders[T] {
	for _, record := range records {
		l = r.add(l, record)
	}
	return l
}

func (r ranking[T]) merge(a, b leaders[T]) leaders[T] { return r.addAll(a, b.Records) }

func (r ranking[T]) best(l leaders[T]) []T { return r.trim(l).Records }

func (r ranking[T]) trim(l leaders[T]) leaders[T] {
	slices.SortFunc(l.Records, func(a, b T) int { return r.compare(b, a) })
	return leaders[T]{l.Records[:min(r.n, len(l.Records))], len(l.Records) >= r.n}
}
