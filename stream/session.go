package stream

import (
	"github.com/weirstream/weir/internal/operator/combine"
	"github.com/weirstream/weir/internal/operator/keyed"
	"github.com/weirstream/weir/window"
)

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
