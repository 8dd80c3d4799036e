package stream

import (
	"time"

	"github.com/weirstream/weir/internal/operator/keyed"
)

// Dedupe drops each record whose id has been seen, and keeps the rest in order.
// An id is remembered until the end of the first tick that is ttl or more after
// the record that was kept.
func (s Stream[T]) Dedupe[K comparable](name string, id func(T) K, ttl time.Duration) Stream[T] {
	return Stream[T]{keyed.Dedupe(s.in, named(s, "Dedupe", name), id, ttl)}
}

// Dedupe is [Stream.Dedupe] for pairs.
func (s Keyed[K, V]) Dedupe[ID comparable](name string, id func(Pair[K, V]) ID, ttl time.Duration) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Dedupe(name, id, ttl)}
}
