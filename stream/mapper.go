package stream

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/entry"
	"github.com/weirstream/weir/internal/table"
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

// A shardMapper is a mapper at work on one shard in one batch.
type shardMapper[K comparable, S, U any] struct {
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
		results, shards := make([]U, len(pairs)), m.shardMappers()
		byShard(step, in.job, pairs, func(lane *engine.Lane, i int, chunk []Pair[K, V], places []int) {
			s := shards[i].on(lane)
			for j, id := range s.shard.Insert(table.KeysOf(chunk)) {
				if id = id.Abs(); m.exact {
					s.wakeKey(id, times[places[j]]-1)
					s.shard.now = times[places[j]]
				}
				if s.load(id); !m.fixedTTL || !s.state.exists {
					m.touch(s.shard, id)
				}
				results[places[j]] = f(chunk[j].Key, chunk[j].Value, &s.state)
				s.keep(id, s.shard.now)
			}
			s.expired.flush()
		})
		m.emit(step, results, times, m.fireTimers(step, shards))
	})
	return m
}

func (m *mapper[K, S, U]) shardMappers() (all []*shardMapper[K, S, U]) {
	for _, shard := range m.shards {
		s := &shardMapper[K, S, U]{mapper: m}
		s.waker, all = waker[K, S]{of: m.keyedState, shard: shard, fire: s.fire}, append(all, s)
	}
	return all
}

func (s *shardMapper[K, S, U]) on(lane *engine.Lane) *shardMapper[K, S, U] {
	s.moveTo(lane)
	return s
}

// fireTimers returns the results of all the batch's timers.
func (m *mapper[K, S, U]) fireTimers(step *engine.Step, shards []*shardMapper[K, S, U]) (fired []stamped[U]) {
	until := m.cadence.passed(step)
	if step.Flush && m.flushes {
		until = farFuture
	}
	step.Parallel(len(shards), func(lane *engine.Lane, i int) { shards[i].on(lane).wakeAll(until) })
	for _, s := range shards {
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

func (s *shardMapper[K, S, U]) fire(id table.ID) {
	if s.onTimer == nil { // the code that set the timer is gone
		return
	}
	s.load(id)
	s.fired = append(s.fired, stamped[U]{s.shard.now, s.onTimer(s.shard.Key(id), &s.state)})
	if s.state.stored {
		s.touch(s.shard, id)
	}
	s.keep(id, s.shard.now+int64(s.cadence.period))
}

func (s *shardMapper[K, S, U]) load(id table.ID) {
	c := s.shard.At(id)
	s.state = State[S]{value: c.value, exists: c.exists, now: s.shard.now, timer: s.shard.timesOf(id).Timer}
}

var errNoOnTimer = errors.New("it sets a timer, but nothing handles timers; add OnTimer")

// keep stores what a call did to a state. A key left with nothing counts as
// changed, so that it is deleted. On event time, a timer for a time that has
// come is put off to soonest.
func (s *shardMapper[K, S, U]) keep(id table.ID, soonest int64) {
	state, shard := &s.state, s.shard
	if state.stored || !state.exists || state.read && s.codec.Values.Mutable {
		shard.set(id, state.value, state.exists)
	}
	if s.exact && state.timer != 0 && state.timer <= shard.now {
		state.timer = max(soonest, 1)
	}
	times := shard.timesOf(id)
	if times.Timer != state.timer {
		if s.onTimer == nil && state.timer != 0 {
			s.lane.Fail(errNoOnTimer)
		}
		shard.setTimes(id, entry.Times{Touched: times.Touched, Timer: state.timer})
		shard.change(id)
	}
	if times.Timer != state.timer || s.exact {
		s.arm(shard, id)
	}
}
