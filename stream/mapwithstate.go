package stream

import (
	"time"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/keyed"
)

// A State is one key's state and timer, for the length of one call.
type State[S any] keyed.Handle[S]

// Get returns the state, if there is one. It may be changed in place.
func (s *State[S]) Get() (value S, exists bool) { return (*keyed.Handle[S])(s).Get() }

// Set replaces the state.
func (s *State[S]) Set(value S) { (*keyed.Handle[S])(s).Set(value) }

// Remove drops the state and the timer.
func (s *State[S]) Remove() { (*keyed.Handle[S])(s).Remove() }

// Time returns the batch's time, or on event time, that of the record or timer.
func (s *State[S]) Time() time.Time { return time.Unix(0, (*keyed.Handle[S])(s).Now()) }

// SetTimer replaces the key's one timer. See [Mapped.OnTimer].
func (s *State[S]) SetTimer(at time.Time) { (*keyed.Handle[S])(s).SetTimer(keyed.Deadline(at)) }

// ClearTimer drops the timer.
func (s *State[S]) ClearTimer() { (*keyed.Handle[S])(s).SetTimer(0) }

// Mapped is the stream that MapWithState emits, with the settings of its state.
type Mapped[K comparable, S, U any] struct {
	Stream[U]
	*stateOutputs[K, S]
	mapper *keyed.Mapper[K, S, U]
}

// MapWithState replaces each pair with f of it and of its key's state. Pairs
// stay in order. A batch costs only as much as the keys that it has.
//
// On event time, pairs wait in the checkpoint until the watermark passes them.
// They then come in order of time, with timers and expiries in their places.
func (s Keyed[K, V]) MapWithState[S, U any](name string, f func(key K, value V, state *State[S]) U) Mapped[K, S, U] {
	mapper := keyed.Map(s.pairs(), named(s.Stream, "MapWithState", name), func(key K, value V, h *keyed.Handle[S]) U { return f(key, value, (*State[S])(h)) })
	return Mapped[K, S, U]{Stream[U]{mapper.Result}, &stateOutputs[K, S]{state: mapper.State}, mapper}
}

// OnTimer emits f's result, after the batch's other records, when a key's timer
// is due at the end of a tick. The tick's records come first, so one that moves
// or clears the timer stops it. Timers are checkpointed, and fire once. On batch
// time, those that fall due while the job is down wait for it to read its backlog.
func (m Mapped[K, S, U]) OnTimer(f func(key K, state *State[S]) U) Mapped[K, S, U] {
	m.mapper.OnTimer = func(key K, h *keyed.Handle[S]) U { return f(key, (*State[S])(h)) }
	return m
}

// WithInitial is [Stateful.WithInitial].
func (m Mapped[K, S, U]) WithInitial(initial map[K]S) Mapped[K, S, U] {
	m.state.Initial = initial
	return m
}

// WithTTL is [Stateful.WithTTL]. A key's timer outlasts its state.
func (m Mapped[K, S, U]) WithTTL(ttl time.Duration) Mapped[K, S, U] {
	m.state.SetTTL(flow.NewSite("WithTTL"), ttl)
	return m
}

// Dedupe drops each record whose id has been seen, and keeps the rest in order.
// An id is remembered until the end of the first tick that is ttl or more after
// the record that was kept.
func (s Stream[T]) Dedupe[K comparable](name string, id func(T) K, ttl time.Duration) Stream[T] {
	site := named(s, "Dedupe", name)
	pairs := flow.MapToPair(s.out, site, func(record T) (K, T) { return id(record), record })
	pairs.Node.Type = erased.TypeOf[Pair[K, T]]()
	return Stream[T]{keyed.Dedupe(pairs, site, ttl)}
}

// Dedupe is [Stream.Dedupe] for pairs.
func (s Keyed[K, V]) Dedupe[ID comparable](name string, id func(Pair[K, V]) ID, ttl time.Duration) Keyed[K, V] {
	return Keyed[K, V]{s.Stream.Dedupe(name, id, ttl)}
}
