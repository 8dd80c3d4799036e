package stream

import (
	"time"

	"github.com/weirstream/weir/internal/operator/keyed"
)

// JoinWithin gives f of every two values, one from each stream, that have the
// same key and are at most a span apart in event time. A result has the later of
// their times. The checkpoint keeps each value, under name, for that span. A new
// span applies to the values that it still has.
func (s Keyed[K, V]) JoinWithin[W, R any](name string, other Keyed[K, W], span time.Duration, f func(V, W) R) Keyed[K, R] {
	site := named(s.Stream, "JoinWithin", name)
	return keyedOf(keyed.JoinWithin(s.pairs(), other.pairs(), site, span, false, func(v V, w W, _ bool) R { return f(v, w) }))
}

// LeftOuterJoinWithin is JoinWithin, and also gives f of each of this stream's
// values that found no match, with hasRight false, once its span has passed.
func (s Keyed[K, V]) LeftOuterJoinWithin[W, R any](name string, other Keyed[K, W], span time.Duration, f func(left V, right W, hasRight bool) R) Keyed[K, R] {
	return keyedOf(keyed.JoinWithin(s.pairs(), other.pairs(), named(s.Stream, "LeftOuterJoinWithin", name), span, true, f))
}
