package stream

import (
	"errors"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/window"
)

// Window emits, once every slide, all the records of the window's last length,
// in order. The checkpoint keeps them under name. To aggregate a window,
// ReduceByKeyAndWindow and its kin keep far less.
func (s Stream[T]) Window[N ~string](name N, spec window.Spec) Stream[T] {
	return Stream[T]{windowRecords(s.node, s.node.job.namedSite("Window", string(name)), spec)}
}

// Window is [Stream.Window] for pairs.
func (s Keyed[K, V]) Window[N ~string](name N, spec window.Spec) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Window(string(name), spec)}
}

// GroupByKeyAndWindow is GroupByKey over each window.
func (s Keyed[K, V]) GroupByKeyAndWindow[N ~string](name N, spec window.Spec) Stream[Pair[K, []V]] {
	site := s.node.job.namedSite("GroupByKeyAndWindow", string(name))
	return Stream[Pair[K, []V]]{groupByKey(windowRecords(s.node, site, spec), site)}
}

// ReduceByKeyAndWindow is ReduceByKey over each window. The checkpoint keeps
// one value for each key and pane, under name.
//
// It needs no inverse function: the cost of a slide does not grow with the
// window's length, and a key that has left the window is gone.
func (s Keyed[K, V]) ReduceByKeyAndWindow[N ~string](name N, reduce func(V, V) V, spec window.Spec) Keyed[K, V] {
	site := s.node.job.namedSite("ReduceByKeyAndWindow", string(name))
	return keyed(combineByWindow(s.node, site, ownCopy[V](), reduce, reduce, spec))
}

// CombineByKeyAndWindow is CombineByKey over each window, for aggregates with
// an accumulator of their own, such as an average or a set. The checkpoint keeps
// one accumulator for each key and pane, under name.
func (s Keyed[K, V]) CombineByKeyAndWindow[A any](name string, create func(V) A, add func(A, V) A, merge func(A, A) A, spec window.Spec) Keyed[K, A] {
	site := s.node.job.namedSite("CombineByKeyAndWindow", name)
	return keyed(combineByWindow(s.node, site, create, add, merge, spec))
}

// CountByValueAndWindow is [CountByValue] over each window.
func CountByValueAndWindow[T comparable](s Stream[T], name string, spec window.Spec) Keyed[T, int] {
	site := s.node.job.namedSite("CountByValueAndWindow", name)
	return keyed(combineByWindow(mapToPair(s.node, site, one[T]), site, identity, Sum[int], Sum[int], spec))
}

// ReduceByWindow is Reduce over each window.
func (s Stream[T]) ReduceByWindow[N ~string](name N, reduce func(T, T) T, spec window.Spec) Stream[T] {
	site := s.node.job.namedSite("ReduceByWindow", string(name))
	in := s.node
	if !in.timed { // one result a batch will do
		in = reduceAll(in, site, reduce)
	}
	return Stream[T]{reduceByWindow(in, site, reduce, spec)}
}

// CountByWindow is Count over each window, so an empty window counts 0.
func (s Stream[T]) CountByWindow[N ~string](name N, spec window.Spec) Stream[int] {
	site := s.node.job.namedSite("CountByWindow", string(name))
	sizes := fuse(s.node, site, func(out *output[int], chunk []T) { out.add(len(chunk)) })
	return Stream[int]{total(reduceByWindow(sizes, site, Sum[int], spec), site, sumOf)}
}

// WithWindow gives each pair the bounds of its window, as a sink that takes a
// record at a time needs to write a row for each window.
func WithWindow[K comparable, V any](s Keyed[K, V]) Stream[window.Result[K, V]] {
	in, site := s.node, newSite("WithWindow")
	if !in.cadence.windowed() {
		in.job.report(site, errors.New("the stream is in no window; put one such as ReduceByKeyAndWindow before it"))
	}
	pairs, result := collect(in, site), newNode[window.Result[K, V]](in.job, site, in.cadence)
	result.finishWhole(in.spread, site, func(step *engine.Step) {
		b := newBatch(step, in, pairs.take(step))
		result.eachChunk(step, len(b.Records), nil, func(from, until int, out *output[window.Result[K, V]]) {
			for _, p := range b.Records[from:until] {
				out.add(window.Result[K, V]{Key: p.Key, Start: b.Start, End: b.Time, Value: p.Value, Early: b.Early})
			}
		})
	})
	return Stream[window.Result[K, V]]{result}
}

// reduceByWindow gives every record the same key.
func reduceByWindow[T any](in *node[T], site *engine.Site, reduce func(T, T) T, spec window.Spec) *node[T] {
	pairs := mapToPair(in, site, func(record T) (struct{}, T) { return struct{}{}, record })
	return mapEach(combineByWindow(pairs, site, ownCopy[T](), reduce, reduce, spec), site, valueOf)
}

func sumOf(numbers []int) (sum int) {
	for _, n := range numbers {
		sum += n
	}
	return sum
}
