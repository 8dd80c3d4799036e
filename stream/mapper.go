package stream

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// A mapper calls a user's functions with the state of a key. On event time it
// takes each key's records, timers and expiries in the order of their times.
type mapper[K comparable, S, U any] struct {
	*keyedState[K, S]
	result  *node[U]
	onTimer func(K, *State[S]) U
	// fixedTTL keeps a record from starting its key's TTL again.
	fixedTTL bool
	// flushes makes every timer fire when a job with no checkpoint ends.
	flushes bool
}

// A stripeMapper is a mapper at work on one stripe in one batch.
type stripeMapper[K comparable, S, U any] struct {
	*mapper[K, S, U]
	waker[K, S]
	state State[S]
	fired []stamped[U]
}

func mapWithState[K comparable, V, S, U any](in *node[Pair[K, V]], site *engine.Site, f func(K, V, *State[S]) U) *mapper[K, S, U] {
	input := inKeyOrder(in, site)
	m := &mapper[K, S, U]{keyedState: newKeyedState[K, S](in.job, site, in.cadence), result: newNode[U](in.job, site, in.cadence)}
	m.result.timed, m.exact = in.timed, in.timed
	m.eachBatch(func(step *engine.Step) {
		pairs, times := input(step)
		results, stripes := make([]U, len(pairs)), m.stripeMappers()
		byStripe(step, in.job, pairs, func(lane *engine.Lane, i int, chunk []Pair[K, V], places []int) {
			s := stripes[i].on(lane)
			for j, id := range s.stripe.Insert(table.KeysOf(chunk)) {
				if id = id.Abs(); m.exact {
					s.wakeKey(id, times[places[j]]-1)
					s.stripe.now = times[places[j]]
				}
				if s.load(id); !m.fixedTTL || !s.state.exists {
					m.touch(s.stripe, id)
				}
				results[places[j]] = f(chunk[j].Key, chunk[j].Value, &s.state)
				s.keep(id, s.stripe.now)
			}
			s.expired.flush()
		})
		m.emit(step, results, times, m.fireTimers(step, stripes))
	})
	return m
}

func (m *mapper[K, S, U]) stripeMappers() (all []*stripeMapper[K, S, U]) {
	for _, stripe := range m.stripes {
		s := &stripeMapper[K, S, U]{mapper: m}
		s.waker, all = waker[K, S]{of: m.keyedState, stripe: stripe, fire: s.fire}, append(all, s)
	}
	return all
}

func (s *stripeMapper[K, S, U]) on(lane *engine.Lane) *stripeMapper[K, S, U] {
	s.moveTo(lane)
	return s
}

// fireTimers returns the results of all the batch's timers.
func (m *mapper[K, S, U]) fireTimers(step *engine.Step, stripes []*stripeMapper[K, S, U]) (fired []stamped[U]) {
	until := m.cadence.passed(step)
	if step.Flush && m.flushes {
		until = farFuture
	}
	step.Parallel(len(stripes), func(lane *engine.Lane, i int) { stripes[i].on(lane).wakeAll(until) })
	for _, s := range stripes {
		fired = append(fired, s.fired...)
	}
	return fired
}

// emit puts each timer's result after the records of its time.
func (m *mapper[K, S, U]) emit(step *engine.Step, results []U, times []int64, fired []stamped[U]) {
	if m.exact && len(fired) > 0 {
		all := make([]stamped[U], len(results))
		for i := range all {
			all[i] = stamped[U]{times[i], results[i]}
		}
		slices.SortStableFunc(fired, byTime)
		results, times, fired = nil, nil, mergeSorted(all, fired, byTime)
	}
	m.result.emitAll(step, results, times...)
	results, times = unzip(fired)
	m.result.emitAll(step, results, times...)
}

func (s *stripeMapper[K, S, U]) fire(id table.ID) {
	if s.onTimer == nil { // the code that set the timer is gone
		return
	}
	s.load(id)
	s.fired = append(s.fired, stamped[U]{s.stripe.now, s.onTimer(s.stripe.Key(id), &s.state)})
	if s.state.stored {
		s.touch(s.stripe, id)
	}
	s.keep(id, s.stripe.now+int64(s.cadence.period))
}

func (s *stripeMapper[K, S, U]) load(id table.ID) {
	c := s.stripe.At(id)
	s.state = State[S]{value: c.value, exists: c.exists, now: s.stripe.now, timer: s.stripe.timesOf(id).Timer}
}

var errNoOnTimer = errors.New("it sets a timer, but nothing handles timers; add OnTimer")

// keep stores what a call did to a state. A key left with nothing counts as
// changed, so that it is deleted. On event time, a timer for a time that has
// come is put off to soonest.
func (s *stripeMapper[K, S, U]) keep(id table.ID, soonest int64) {
	state, stripe := &s.state, s.stripe
	if state.stored || !state.exists || state.read && s.codec.Values.Mutable {
		stripe.set(id, state.value, state.exists)
	}
	if s.exact && state.timer != 0 && state.timer <= stripe.now {
		state.timer = max(soonest, 1)
	}
	times := stripe.timesOf(id)
	if times.Timer != state.timer {
		if s.onTimer == nil && state.timer != 0 {
			s.lane.Fail(errNoOnTimer)
		}
		stripe.setTimes(id, entry.Times{Touched: times.Touched, Timer: state.timer})
		stripe.change(id)
	}
	if times.Timer != state.timer || s.exact {
		s.arm(stripe, id)
	}
}
