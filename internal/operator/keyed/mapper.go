package keyed

import (
	"errors"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
)

// A Handle is one key's value and timer, for the length of one call. Stream.State
// describes its methods.
type Handle[S any] struct {
	value         S
	exists        bool
	read, written bool
	now, timer    int64
}

// Get returns the value, if there is one.
func (h *Handle[S]) Get() (value S, exists bool) {
	h.read = true
	return h.value, h.exists
}

// Set replaces the value.
func (h *Handle[S]) Set(value S) { h.value, h.exists, h.written = value, true, true }

// Remove drops the value and the timer.
func (h *Handle[S]) Remove() { *h = Handle[S]{written: true, now: h.now} }

// Now returns the time of the call.
func (h *Handle[S]) Now() int64 { return h.now }

// SetTimer replaces the timer, or drops it if at is zero.
func (h *Handle[S]) SetTimer(at int64) { h.timer = at }

// Deadline returns a time as one that a timer can have.
func Deadline(t time.Time) int64 { return int64(min(max(t.Sub(time.Unix(0, 0)), 1), flow.FarFuture)) }

// A Mapper calls a user's functions with the state of a key. On event time it
// takes each key's records, timers and expiries in the order of their times.
type Mapper[K comparable, S, U any] struct {
	State  *State[K, S]
	Result flow.Of[U]
	// OnTimer is nil unless the user handles timers.
	OnTimer func(K, *Handle[S]) U

	// fixedTTL keeps a record from starting its key's TTL again.
	fixedTTL bool
	// flushes makes every timer fire when a job with no checkpoint ends.
	flushes bool
}

// A stripeMapper is a mapper at work on one stripe in one batch.
type stripeMapper[K comparable, S, U any] struct {
	mapper *Mapper[K, S, U]
	waker  waker[K, S]
	handle Handle[S]
	fired  []flow.Stamped[U]
}

// Map replaces each pair with f of it and of its key's state, and keeps their order.
func Map[K comparable, V, S, U any](in flow.Of[flow.Pair[K, V]], site *worker.Site, f func(K, V, *Handle[S]) U) *Mapper[K, S, U] {
	input := inOrder(in, site)
	return newMapper(newValues[K, S](in.Node, site), input, f)
}

func newMapper[K comparable, V, S, U any](state *State[K, S], input pieces, f func(K, V, *Handle[S]) U) *Mapper[K, S, U] {
	in := state.input
	m := &Mapper[K, S, U]{State: state, Result: flow.StageOutput[U](in, state.store.Site)}
	m.Result.Node.Timed, state.exact = in.Timed, in.Timed
	state.eachBatch(func(step *engine.Step) {
		input(step, func(p piece) {
			split := in.Graph.Split(step, table.NewHasher[K](), p.pairs)
			state.fetchAll(step, split)
			results, stripes := make([]U, p.pairs.Len()), m.stripeMappers()
			split.ByStripe(step, func(lane *worker.Lane, i int, part erased.Slice, first int, offsets []int32) {
				s, stripe, chunk := stripes[i], state.stripes[i], erased.As[flow.Pair[K, V]](part)
				s.waker.moveTo(lane)
				for j, id := range stripe.fetch.insert(stripe.Index, table.KeysIn(part)) {
					id, place := id.Abs(), first+int(offsets[j])
					if state.exact {
						s.waker.wakeKey(id, p.times[place]-1)
						stripe.now = p.times[place]
					}
					s.load(id)
					if !m.fixedTTL || !s.handle.exists {
						state.touch(stripe, id)
					}
					results[place] = f(chunk[j].Key, chunk[j].Value, &s.handle)
					s.store(id, stripe.now)
				}
				s.waker.expired.Flush()
			})
			m.endPiece(step, p, results, stripes)
		})
	})
	return m
}

func (m *Mapper[K, S, U]) newStripeMapper(stripe *stripe[K, S]) *stripeMapper[K, S, U] {
	s := &stripeMapper[K, S, U]{mapper: m}
	s.waker = waker[K, S]{state: m.State, stripe: stripe, fire: s.fire}
	return s
}

func (m *Mapper[K, S, U]) stripeMappers() (all []*stripeMapper[K, S, U]) {
	for _, stripe := range m.State.stripes {
		all = append(all, m.newStripeMapper(stripe))
	}
	return all
}

// endPiece fires the timers that a piece's records have passed, and emits all its results. If
// another piece follows, it makes room for that.
func (m *Mapper[K, S, U]) endPiece(step *engine.Step, p piece, results []U, stripes []*stripeMapper[K, S, U]) {
	until := m.Result.Node.Timing.Passed(step)
	if step.Kind.Flushes() && m.flushes {
		until = flow.FarFuture
	}
	if p.end != 0 {
		until = min(until, p.end-1)
	}
	fired := m.fireTimers(step, stripes, until)
	if m.State.exact {
		m.emit(step, results, p.times, append(fired, m.gatherCold(step, until)...))
	} else {
		m.emit(step, results, nil, fired)
		m.State.advance(step, until, func(lane *worker.Lane, stripe *stripe[K, S]) {
			records, _ := unzip(m.fireCold(lane, stripe, until))
			m.Result.Node.Emitter(lane)(erased.Of(records))
		})
	}
	if p.end != 0 && (m.State.passing > 0 || step.Room() < 0) {
		m.State.save(step)
		m.State.evict(step)
	}
}

// fireTimers returns the results of the timers in memory up to a time, those that have already fired too.
func (m *Mapper[K, S, U]) fireTimers(step *engine.Step, stripes []*stripeMapper[K, S, U], until int64) (fired []flow.Stamped[U]) {
	step.Parallel(len(stripes), func(lane *worker.Lane, i int) {
		stripes[i].waker.moveTo(lane)
		stripes[i].waker.wakeAll(until)
	})
	for _, s := range stripes {
		fired = append(fired, s.fired...)
	}
	return fired
}

// fireCold is fireTimers for a stripe of cold keys.
func (m *Mapper[K, S, U]) fireCold(lane *worker.Lane, stripe *stripe[K, S], until int64) []flow.Stamped[U] {
	s := m.newStripeMapper(stripe)
	s.waker.moveTo(lane)
	s.waker.wakeAll(until)
	return s.fired
}

// gatherCold is fireTimers for all the cold keys, whose results must be put in order of time.
func (m *Mapper[K, S, U]) gatherCold(step *engine.Step, until int64) (fired []flow.Stamped[U]) {
	var mu sync.Mutex
	byTask := map[int][]flow.Stamped[U]{} // Their order must not depend on the workers.
	m.State.advance(step, until, func(lane *worker.Lane, stripe *stripe[K, S]) {
		some := m.fireCold(lane, stripe, until)
		mu.Lock()
		defer mu.Unlock()
		byTask[lane.Order.Seq] = some
	})
	for task := range len(byTask) {
		fired = append(fired, byTask[task]...)
	}
	return fired
}

// emit puts the timers' results after the records', or on event time, after the
// records of their own time.
func (m *Mapper[K, S, U]) emit(step *engine.Step, results []U, times []int64, fired []flow.Stamped[U]) {
	if m.State.exact && len(fired) > 0 {
		all := make([]flow.Stamped[U], len(results))
		for i := range all {
			all[i] = flow.Stamped[U]{At: times[i], Record: results[i]}
		}
		results, times, fired = nil, nil, batch.MergeSorted(all, sortByTime(fired), byTime)
	}
	m.Result.Node.EmitAll(step, erased.Of(results), times)
	results, times = unzip(fired)
	m.Result.Node.EmitAll(step, erased.Of(results), times)
}

func (s *stripeMapper[K, S, U]) fire(id table.ID) {
	m, stripe := s.mapper, s.waker.stripe
	if m.OnTimer == nil { // The code that set the timer is gone.
		return
	}
	s.load(id)
	s.fired = append(s.fired, flow.Stamped[U]{At: stripe.now, Record: m.OnTimer(stripe.Key(id), &s.handle)})
	if s.handle.written {
		m.State.touch(stripe, id)
	}
	s.store(id, stripe.now+int64(m.Result.Node.Timing.Period))
}

func (s *stripeMapper[K, S, U]) load(id table.ID) {
	stripe := s.waker.stripe
	c := stripe.At(id)
	s.handle = Handle[S]{value: c.value, exists: c.exists, now: stripe.now, timer: stripe.timesOf(id).timer}
}

var errNoOnTimer = errors.New("it sets a timer, but nothing handles timers; add OnTimer")

// store keeps what a call did to the handle. A key that is left with nothing counts
// as changed, so that it is deleted. On event time, a timer for a time that has
// already come is put off to soonest.
func (s *stripeMapper[K, S, U]) store(id table.ID, soonest int64) {
	h, state, stripe := &s.handle, s.waker.state, s.waker.stripe
	if h.written || !h.exists || h.read && state.values != nil && state.values.Mutable {
		stripe.set(id, h.value, h.exists)
	}
	if state.exact && isDue(h.timer, stripe.now) {
		h.timer = max(soonest, 1)
	}
	moved := stripe.timesOf(id).timer != h.timer
	if moved {
		if s.mapper.OnTimer == nil && h.timer != 0 {
			s.waker.lane.Fail(errNoOnTimer)
		}
		stripe.setTimer(id, h.timer)
	}
	if moved || state.exact {
		state.schedule(stripe, id)
	}
}

// Dedupe gives the value of each pair whose key has not been seen within a TTL.
func Dedupe[K comparable, T any](pairs flow.Of[flow.Pair[K, T]], site *worker.Site, ttl time.Duration) flow.Of[T] {
	type checked = flow.Pair[bool, T] // whether the record is a repeat
	m := Map(pairs, site, func(_ K, record T, state *Handle[struct{}]) checked {
		seen := state.exists
		if !seen {
			state.Set(struct{}{})
		}
		return checked{seen, record}
	})
	m.State.SetTTL(site, ttl)
	m.fixedTTL = true
	return flow.FlatMap(m.Result, site, func(kept []T, c checked) []T {
		if c.Key {
			return kept
		}
		return append(kept, c.Value)
	})
}
