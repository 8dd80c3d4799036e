package stream

import (
	"errors"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/entry"
	"github.com/weirstream/weir/internal/table"
)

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

// Time returns the batch's time.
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
func (s Keyed[K, V]) MapWithState[S, U any](name string, f func(key K, value V, state *State[S]) U) Mapped[K, S, U] {
	m := mapWithState(s.node, s.node.job.namedSite("MapWithState", name), f)
	return Mapped[K, S, U]{Stream[U]{m.result}, m}
}

// OnTimer emits f's result, after the batch's other records, when a key's timer
// is due at the end of a tick. The tick's records come first, so one that moves
// or clears the timer stops it. Timers are checkpointed, and fire once.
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
func (m Mapped[K, S, U]) Expired() Keyed[K, S] { return m.mapper.expiredStream() }

// StateSnapshots is [Stateful.StateSnapshots].
func (m Mapped[K, S, U]) StateSnapshots() Keyed[K, S] { return m.mapper.stream(&m.mapper.snapshots) }

// A mapper calls a user's functions with the state of a key.
type mapper[K comparable, S, U any] struct {
	*keyedState[K, S]
	result  *node[U]
	onTimer func(K, *State[S]) U
	// fixedTTL keeps a record from starting its key's TTL again.
	fixedTTL bool
}

func mapWithState[K comparable, V, S, U any](in *node[Pair[K, V]], site *engine.Site, f func(K, V, *State[S]) U) *mapper[K, S, U] {
	input := collect(in, site)
	m := &mapper[K, S, U]{keyedState: newKeyedState[K, S](in.job, site, in.cadence), result: newNode[U](in.job, in.cadence)}
	m.eachBatch(func(step *engine.Step) {
		pairs := input.take(step)
		results := make([]U, len(pairs))
		byShard(step, in.job, pairs, func(lane *engine.Lane, i int, chunk []Pair[K, V], places []int) {
			shard, state := m.shards[i], new(State[S])
			for j, id := range shard.Insert(table.KeysOf(chunk)) {
				if m.load(state, shard, id.Abs()); !m.fixedTTL || !state.exists {
					m.touch(shard, id.Abs())
				}
				results[places[j]] = f(chunk[j].Key, chunk[j].Value, state)
				m.keep(lane, state, shard, id.Abs())
			}
		})
		m.result.emitAll(step, results)
		step.Parallel(len(m.shards), func(lane *engine.Lane, i int) { m.fireTimers(step, lane, m.shards[i]) })
	})
	return m
}

func (m *mapper[K, S, U]) fireTimers(step *engine.Step, lane *engine.Lane, shard *stateShard[K, S]) {
	out, state := m.result.output(lane), new(State[S])
	m.wake(step, lane, shard, func(id table.ID) {
		if m.onTimer == nil { // the code that set the timer is gone
			return
		}
		m.load(state, shard, id)
		out.add(m.onTimer(shard.Key(id), state))
		if state.stored {
			m.touch(shard, id)
		}
		m.keep(lane, state, shard, id)
	})
	out.flush()
}

func (m *mapper[K, S, U]) load(state *State[S], shard *stateShard[K, S], id table.ID) {
	c := shard.At(id)
	*state = State[S]{value: c.value, exists: c.exists, now: m.now, timer: shard.timesOf(id).Timer}
}

var errNoOnTimer = errors.New("it sets a timer, but nothing handles timers; add OnTimer")

// keep stores what a call did to a state. A key left with nothing counts as
// changed, so that it is deleted.
func (m *mapper[K, S, U]) keep(lane *engine.Lane, state *State[S], shard *stateShard[K, S], id table.ID) {
	if state.stored || !state.exists || state.read && m.codec.Values.Mutable {
		shard.set(id, state.value, state.exists)
	}
	if times := shard.timesOf(id); times.Timer != state.timer {
		if m.onTimer == nil && state.timer != 0 {
			lane.Fail(errNoOnTimer)
		}
		shard.setTimes(id, entry.Times{Touched: times.Touched, Timer: state.timer})
		shard.change(id)
		m.arm(shard, id)
	}
}
