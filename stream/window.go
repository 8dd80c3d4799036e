package stream

import (
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
	"github.com/weirstream/weir/internal/operator/combine"
	"github.com/weirstream/weir/internal/operator/keyed"
	"github.com/weirstream/weir/internal/operator/windows"
	"github.com/weirstream/weir/window"
)

// Window emits, once every slide, all the records of the window's last length,
// in order. The checkpoint keeps them under name. To aggregate a window,
// ReduceByKeyAndWindow and its kin keep far less.
func (s Stream[T]) Window[N ~string](name N, spec window.Spec) Stream[T] {
	return streamOf[T](windows.Records(s.out.Node, named(s, "Window", string(name)), spec))
}

// Window is [Stream.Window] for pairs.
func (s Keyed[K, V]) Window[N ~string](name N, spec window.Spec) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Window(string(name), spec)}
}

// GroupByKeyAndWindow is GroupByKey over each window.
func (s Keyed[K, V]) GroupByKeyAndWindow[N ~string](name N, spec window.Spec) Stream[Pair[K, []V]] {
	site := named(s.Stream, "GroupByKeyAndWindow", string(name))
	pairs := flow.Of[flow.Pair[K, V]]{Node: windows.Records(s.out.Node, site, spec)}
	return streamOf[Pair[K, []V]](batch.GroupByKey(pairs, site).Node)
}

// ReduceByKeyAndWindow is ReduceByKey over each window. The checkpoint keeps
// one value for each key and pane, under name.
//
// It needs no inverse function: the cost of a slide does not grow with the
// window's length, and a key that has left the window is gone.
func (s Keyed[K, V]) ReduceByKeyAndWindow[N ~string](name N, reduce func(V, V) V, spec window.Spec) Keyed[K, V] {
	return keyedOf(windows.ByKey(s.pairs(), named(s.Stream, "ReduceByKeyAndWindow", string(name)), combine.Reducing(reduce), spec))
}

// CombineByKeyAndWindow is CombineByKey over each window, for aggregates with
// an accumulator of their own, such as an average or a set. The checkpoint keeps
// one accumulator for each key and pane, under name.
func (s Keyed[K, V]) CombineByKeyAndWindow[A any](name string, create func(V) A, add func(A, V) A, merge func(A, A) A, spec window.Spec) Keyed[K, A] {
	site := named(s.Stream, "CombineByKeyAndWindow", name)
	return keyedOf(windows.ByKey(s.pairs(), site, combine.Funcs[V, A]{Create: create, Add: add, Merge: merge}, spec))
}

// CountByValueAndWindow is [CountByValue] over each window.
func CountByValueAndWindow[T comparable](s Stream[T], name string, spec window.Spec) Keyed[T, int] {
	site := named(s, "CountByValueAndWindow", name)
	return keyedOf(windows.ByKey(flow.MapToPair(s.out, site, withOne[T]), site, combine.Reducing(Sum[int]), spec))
}

// ReduceByWindow is Reduce over each window.
func (s Stream[T]) ReduceByWindow[N ~string](name N, reduce func(T, T) T, spec window.Spec) Stream[T] {
	in, site := s.out, named(s, "ReduceByWindow", string(name))
	if !in.Node.Timed { // A batch is all in one pane, so one result for it will do.
		in = combine.Reduce(in, site, reduce)
	}
	return Stream[T]{windows.Reduce(in, site, reduce, spec)}
}

// CountByWindow is Count over each window, so an empty window counts 0.
func (s Stream[T]) CountByWindow[N ~string](name N, spec window.Spec) Stream[int] {
	return Stream[int]{windows.Count(s.out, named(s, "CountByWindow", string(name)), spec)}
}

// WithWindow gives each pair the bounds of its window, as a sink that takes a
// record at a time needs to write a row for each window.
func WithWindow[K comparable, V any](s Keyed[K, V]) Stream[window.Result[K, V]] {
	return Stream[window.Result[K, V]]{windows.WithBounds(s.pairs(), flow.NewSite("WithWindow"))}
}

// ReduceByKeyAndSession is ReduceByKey over each key's sessions: runs of records
// that are less than a gap apart in event time. A session ends a gap after its
// last record, and is emitted once, when the watermark gets there. The checkpoint
// keeps the open sessions under name, and a new gap applies to them.
func (s Keyed[K, V]) ReduceByKeyAndSession[N ~string](name N, reduce func(V, V) V, spec window.SessionSpec) Stream[window.Result[K, V]] {
	site := named(s.Stream, "ReduceByKeyAndSession", string(name))
	return Stream[window.Result[K, V]]{keyed.Sessions(s.pairs(), site, combine.Reducing(reduce), spec)}
}

// CombineByKeyAndSession is ReduceByKeyAndSession with the accumulator of CombineByKey.
func (s Keyed[K, V]) CombineByKeyAndSession[A any](name string, create func(V) A, add func(A, V) A, merge func(A, A) A, spec window.SessionSpec) Stream[window.Result[K, A]] {
	site := named(s.Stream, "CombineByKeyAndSession", name)
	return Stream[window.Result[K, A]]{keyed.Sessions(s.pairs(), site, combine.Funcs[V, A]{Create: create, Add: add, Merge: merge}, spec)}
}
