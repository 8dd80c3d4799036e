package stream

// A Stream is a sequence of batches of records: Spark's DStream. Operators
// return new streams. A stream may have any number of consumers, and is still
// computed once.
type Stream[T any] struct{ node *node[T] }

// A Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// Keyed is a stream of pairs. It has every method of [Stream], and those that
// work by key. Keys are compared with ==.
type Keyed[K comparable, V any] struct{ Stream[Pair[K, V]] }

func keyed[K comparable, V any](n *node[Pair[K, V]]) Keyed[K, V] {
	return Keyed[K, V]{Stream[Pair[K, V]]{n}}
}

// AsKeyed gives a stream of pairs the operators that work by key. The field
// Keyed.Stream goes the other way.
func AsKeyed[K comparable, V any](s Stream[Pair[K, V]]) Keyed[K, V] { return Keyed[K, V]{s} }
