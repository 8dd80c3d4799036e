package stream

import "time"

// Dedupe drops each record whose id has been seen, and keeps the rest in order.
// An id is remembered until the end of the first tick that is ttl or more after
// the record that was kept.
func (s Stream[T]) Dedupe[K comparable](name string, id func(T) K, ttl time.Duration) Stream[T] {
	site := s.node.job.namedSite("Dedupe", name)
	pairs := mapToPair(s.node, site, func(record T) (K, T) { return id(record), record })
	m := mapWithState(pairs, site, func(_ K, record T, state *State[struct{}]) Pair[bool, T] {
		_, seen := state.Get()
		if !seen {
			state.Set(struct{}{})
		}
		return Pair[bool, T]{seen, record}
	})
	m.setTTL(site, ttl)
	m.fixedTTL = true
	return Stream[T]{flatMap(m.result, site, func(kept []T, marked Pair[bool, T]) []T {
		if marked.Key {
			return kept
		}
		return append(kept, marked.Value)
	})}
}
