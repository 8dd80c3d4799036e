package keyed

import (
	"cmp"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/keyed/timerqueue"
)

// A key has up to two deadlines: its timer, and the end of its TTL. The stripe's timer
// queue wakes the key at the earlier of them, or before. A time of zero means none.

func (s *stripe[K, S]) timesOf(id table.ID) entry.Times {
	if int(id) < len(s.times) {
		return s.times[id]
	}
	return entry.Times{}
}

func (s *stripe[K, S]) setTimes(id table.ID, times entry.Times) {
	if s.timesOf(id) != times {
		s.times = table.Extend(s.times, int(id)+1)
		s.times[id] = times
	}
}

// batchTime returns the time at which a batch's records start their keys' TTLs. On
// event time that is the latest in the batch, so that nothing expires too soon.
func (s *settings) batchTime(step *engine.Step) int64 {
	if s.input.Timing.Domain == flow.RecordTime {
		return max(step.Newest, step.Watermark)
	}
	return s.input.Timing.Time(step)
}

// ttlStart reports whether to start, in this batch, the TTLs of the initial keys and
// of those from before there was a TTL. On event time it waits until some partition
// has shown a time, and takes the furthest, since any may have had a key's last record.
func (s *settings) ttlStart(step *engine.Step) (at int64, begin bool) {
	if s.ttl == 0 || s.ttlsBegun {
		return 0, false
	}
	at = s.batchTime(step)
	if s.input.Timing.Domain == flow.RecordTime {
		if max(step.Newest, step.Furthest) == 0 {
			return 0, false
		}
		at = max(at, step.Furthest)
	}
	s.ttlsBegun = true
	return at, true
}

// expiry returns when the value of a key with these times expires.
func (s *settings) expiry(times entry.Times, hasValue bool) int64 {
	if s.ttl == 0 || times.Touched == 0 || !hasValue {
		return 0
	}
	return min(times.Touched+int64(min(s.ttl, flow.FarFuture)), flow.FarFuture)
}

// deadline returns the first of such a key's deadlines.
func (s *settings) deadline(times entry.Times, hasValue bool) int64 {
	expiry := s.expiry(times, hasValue)
	return min(cmp.Or(expiry, times.Timer), cmp.Or(times.Timer, expiry))
}

// enqueue puts a key in a timer queue. Times there are whole periods, so that keys
// share them. They are rounded down on event time, since the watermark may stop anywhere.
func (s *settings) enqueue(queue *timerqueue.Queue, id table.ID, times entry.Times, hasValue bool) {
	switch first, timing := s.deadline(times, hasValue), &s.input.Timing; {
	case first == 0:
	case timing.Domain == flow.RecordTime:
		queue.Wake(int32(id), max(grid.Floor(first, timing.Period), 1))
	default:
		queue.Wake(int32(id), grid.Ceil(first, timing.Period))
	}
}

// schedule makes sure that a key will be woken for its deadlines.
func (s *State[K, S]) schedule(stripe *stripe[K, S], id table.ID) {
	if int(id) < len(stripe.times) {
		s.enqueue(&stripe.queue, id, stripe.times[id], stripe.At(id).exists)
	}
}

// touch starts a key's TTL again, if there is one.
func (s *State[K, S]) touch(stripe *stripe[K, S], id table.ID) {
	if s.ttl == 0 {
		return
	}
	now := max(stripe.now, 1)
	if !s.exact { // A batch from a slower partition may be earlier than those before it.
		now = max(now, stripe.timesOf(id).Touched)
	}
	stripe.setTouched(id, now)
}

func (s *stripe[K, S]) setTouched(id table.ID, at int64) {
	if times := s.timesOf(id); times.Touched != at {
		s.setTimes(id, entry.Times{Touched: at, Timer: times.Timer})
		s.change(id)
	}
}

func (s *stripe[K, S]) setTimer(id table.ID, at int64) {
	s.setTimes(id, entry.Times{Touched: s.timesOf(id).Touched, Timer: at})
	s.change(id)
}

func (s *State[K, S]) beginTTLs(stripe *stripe[K, S], at int64) {
	for id := range stripe.Index.All() {
		if stripe.timesOf(id).Touched == 0 {
			stripe.setTouched(id, at)
			s.schedule(stripe, id)
		}
	}
}

// expire drops each of a stripe's values whose TTL has run out. It comes after the
// batch's updates, so they win.
func (s *State[K, S]) expire(step *engine.Step, lane *worker.Lane, stripe *stripe[K, S]) {
	w := waker[K, S]{state: s, stripe: stripe, fire: func(table.ID) {}}
	w.moveTo(lane)
	w.wakeAll(s.input.Timing.Passed(step))
}

// A waker handles the deadlines of one stripe.
type waker[K comparable, S any] struct {
	state   *State[K, S]
	stripe  *stripe[K, S]
	fire    func(table.ID)
	lane    *worker.Lane
	expired *flow.Output[flow.Pair[K, S]]
}

// moveTo says on which lane the stripe is now being handled.
func (w *waker[K, S]) moveTo(lane *worker.Lane) {
	switch {
	case w.lane == lane:
	case w.state.expired != nil:
		w.expired = flow.NewOutput(flow.Of[flow.Pair[K, S]]{Node: w.state.expired}, lane)
	default:
		w.expired = flow.OutputTo(func([]flow.Pair[K, S]) {})
	}
	w.lane = lane
}

func (w *waker[K, S]) wakeAll(until int64) {
	for _, key := range w.stripe.queue.Due(until) {
		w.wakeKey(table.ID(key), until)
		w.state.schedule(w.stripe, table.ID(key))
	}
	w.expired.Flush()
}

// wakeKey handles a key's deadlines up to a time.
func (w *waker[K, S]) wakeKey(id table.ID, until int64) {
	if !w.state.exact {
		w.wakeAt(id, until)
		return
	}
	for {
		next := w.state.deadline(w.stripe.timesOf(id), w.stripe.At(id).exists)
		if !isDue(next, until) {
			return
		}
		w.stripe.now = next
		w.wakeAt(id, next)
	}
}

// wakeAt fires a key's timer, and then drops its value, as each is due.
func (w *waker[K, S]) wakeAt(id table.ID, now int64) {
	stripe := w.stripe
	if isDue(stripe.timesOf(id).Timer, now) {
		stripe.setTimer(id, 0)
		w.fire(id)
	}
	if c := stripe.At(id); isDue(w.state.expiry(stripe.timesOf(id), c.exists), now) {
		w.expired.Add(flow.Pair[K, S]{stripe.Key(id), c.value})
		stripe.set(id, *new(S), false)
	}
}

func isDue(deadline, now int64) bool { return deadline != 0 && deadline <= now }
