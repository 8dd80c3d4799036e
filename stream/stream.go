package stream

import (
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/terminal"
)

// A Stream is a sequence of batches of records: Spark's DStream. Operators
// return new streams. A stream may have any number of consumers, and is still
// computed once.
type Stream[T any] struct{ out flow.Of[T] }

// A Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// String returns the pair as Spark prints it: (key,value).
func (p Pair[K, V]) String() string { return sprintPair(p.Key, p.Value) }

func sprintPair(key, value any) string {
	return "(" + terminal.Sprint(key) + "," + terminal.Sprint(value) + ")"
}

// Keyed is a stream of pairs. It has every method of [Stream], and those that
// work by key. Keys are compared with ==.
type Keyed[K comparable, V any] struct{ Stream[Pair[K, V]] }

// AsKeyed gives a stream of pairs the operators that work by key. It takes a
// Stream[Pair[K, V]], or a stream that is already keyed. The field Keyed.Stream goes
// the other way.
func AsKeyed[K comparable, V any](s interface{ stream() Stream[Pair[K, V]] }) Keyed[K, V] {
	return Keyed[K, V]{s.stream()}
}

func (s Stream[T]) stream() Stream[T] { return s }

// streamOf returns the stream of a node whose records have T's underlying type. The
// node takes T itself, so that messages name the type as the user knows it.
func streamOf[T any](n *flow.Node) Stream[T] {
	n.Type = erased.TypeOf[T]()
	return Stream[T]{flow.Of[T]{Node: n}}
}

func keyedOf[K comparable, V any](pairs flow.Of[flow.Pair[K, V]]) Keyed[K, V] {
	return Keyed[K, V]{streamOf[Pair[K, V]](pairs.Node)}
}

func (s Keyed[K, V]) pairs() flow.Of[flow.Pair[K, V]] {
	return flow.Of[flow.Pair[K, V]]{Node: s.out.Node}
}

// named returns the site of an operator on s that the checkpoint knows by name.
func named[T any](s Stream[T], operator, name string) *worker.Site {
	return s.out.Node.Graph.NamedSite(operator, name)
}
