package stream

import "time"

// A State is one key's state and timer, for the length of one call.
type State[S any] struct {
	value        S
	exists       bool
	read, stored bool
	now, timer   int64
}

// Get returns the state, if there is one. It may be changed in place.
func (s *State[S]) Get() (value S, exists bool) {
	s.read = true
	return s.value, s.exists
}

// Set replaces the state.
func (s *State[S]) Set(value S) { s.value, s.exists, s.stored = value, true, true }

// Remove drops the state and the timer.
func (s *State[S]) Remove() { *s = State[S]{stored: true, now: s.now} }

// Time returns the batch's time, or on event time, that of the record or timer.
func (s *State[S]) Time() time.Time { return time.Unix(0, s.now) }

// SetTimer replaces the key's one timer. See [Mapped.OnTimer].
func (s *State[S]) SetTimer(at time.Time) { s.timer = instant(at) }

// ClearTimer drops the timer.
func (s *State[S]) ClearTimer() { s.timer = 0 }

// Mapped is the stream that MapWithState emits, with the settings of its state.
type Mapped[K comparable, S, U any] struct {
	Stream[U]
	mapper *mapper[K, S, U]
}

// MapWithState replaces each pair with f of it and of its key's state. Pairs
// stay in order. A batch costs only as much as the keys that it has.
//
// On event time, pairs wait in the checkpoint until the watermark passes them.
// They then come in order of time, with timers and expiries in their places.
func (s Keyed[K, V]) MapWithState[S, U any](name string, f func(key K, value V, state *State[S]) U) Mapped[K, S, U] {
	m := mapWithState(s.node, s.node.job.namedSite("MapWithState", name), f)
	return Mapped[K, S, U]{Stream[U]{m.result}, m}
}

// OnTimer emits f's result, after the batch's other records, when a key's timer
// is due at the end of a tick. The tick's records come first, so one that moves
// or clears the timer stops it. Timers are checkpointed, and fire once. On batch
// time, those that fall due while the job is down wait for it to read its backlog.
func (m Mapped[K, S, U]) OnTimer(f func(key K, state *State[S]) U) Mapped[K, S, U] {
	m.mapper.onTimer = f
	return m
}

// WithInitial is [Stateful.WithInitial].
func (m Mapped[K, S, U]) WithInitial(initial map[K]S) Mapped[K, S, U] {
	m.mapper.initial = initial
	return m
}

// WithTTL is [Stateful.WithTTL]. A key's timer outlasts its state.
func (m Mapped[K, S, U]) WithTTL(ttl time.Duration) Mapped[K, S, U] {
	m.mapper.setTTL(newSite("WithTTL"), ttl)
	return m
}

// Expired is [Stateful.Expired].
func (m Mapped[K, S, U]) Expired() Keyed[K, S] { return keyed(m.mapper.expiredNode()) }

// StateSnapshots is [Stateful.StateSnapshots].
func (m Mapped[K, S, U]) StateSnapshots() Keyed[K, S] {
	return keyed(m.mapper.stream(&m.mapper.snapshots, "state"))
}
