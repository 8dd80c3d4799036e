package stream

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
)

// farFuture bounds deadlines, so that rounding them up cannot overflow.
const farFuture = 1 << 62

func (s *stateStripe[K, S]) timesOf(id table.ID) entry.Times {
	if int(id) < len(s.times) {
		return s.times[id]
	}
	return entry.Times{}
}

func (s *stateStripe[K, S]) setTimes(id table.ID, times entry.Times) {
	if s.timesOf(id) != times {
		s.times = table.Extend(s.times, int(id)+1)
		s.times[id] = times
	}
}

// touch starts a key's TTL again, if there is one.
func (s *keyedState[K, S]) touch(stripe *stateStripe[K, S], id table.ID) {
	if s.ttl == 0 {
		return
	}
	now := max(stripe.now, 1)
	if !s.exact { // a batch from a slower partition is earlier than those before it
		now = max(now, stripe.timesOf(id).Touched)
	}
	stripe.setTouched(id, now)
}

func (s *stateStripe[K, S]) setTouched(id table.ID, at int64) {
	if times := s.timesOf(id); times.Touched != at {
		s.setTimes(id, entry.Times{Touched: at, Timer: times.Timer})
		s.change(id)
	}
}

// beginTTLs starts the TTL of each initial key, and of each from before there was
// a TTL. On event time it waits until some partition has shown a time, and takes
// the furthest, since any of them may have had the key's last record.
func (s *keyedState[K, S]) beginTTLs(step *engine.Step, now int64) {
	if s.cadence.clock == recordClock {
		if max(step.Newest, step.Furthest) == 0 {
			return
		}
		now = max(now, step.Furthest)
	}
	s.ttlsBegun = true
	step.Parallel(len(s.stripes), func(_ *engine.Lane, i int) {
		stripe := s.stripes[i]
		for id := range stripe.All() {
			if stripe.timesOf(id).Touched == 0 {
				stripe.setTouched(id, now)
				s.arm(stripe, id)
			}
		}
	})
}

// expiry returns when a key's value expires, or zero.
func (s *keyedState[K, S]) expiry(stripe *stateStripe[K, S], id table.ID) int64 {
	touched := stripe.timesOf(id).Touched
	if s.ttl == 0 || touched == 0 || !stripe.At(id).exists {
		return 0
	}
	return min(touched+int64(min(s.ttl, farFuture)), farFuture)
}

// deadline returns the first of a key's deadlines, or zero.
func (s *keyedState[K, S]) deadline(stripe *stateStripe[K, S], id table.ID) int64 {
	expiry, timer := s.expiry(stripe, id), stripe.timesOf(id).Timer
	return min(cmp.Or(expiry, timer), cmp.Or(timer, expiry))
}

// arm puts a key on the agenda. Times there are whole periods, so keys share them.
func (s *keyedState[K, S]) arm(stripe *stateStripe[K, S], id table.ID) {
	switch first := s.deadline(stripe, id); {
	case first == 0:
	case s.cadence.clock == recordClock: // the watermark stops anywhere
		stripe.agenda.Wake(int32(id), max(grid.Floor(first, s.cadence.period), 1))
	default:
		stripe.agenda.Wake(int32(id), grid.Ceil(first, s.cadence.period))
	}
}

// armRestored arms the keys that a run starts with. With no TTL now, the time
// when one began is dropped.
func (s *keyedState[K, S]) armRestored(stripe *stateStripe[K, S]) {
	if len(stripe.times) == 0 {
		return
	}
	for id := range stripe.All() {
		if s.ttl == 0 {
			stripe.setTouched(id, 0)
		}
		s.arm(stripe, id)
	}
}

// wake drops each of a stripe's values whose TTL has run out. It comes after the
// batch's updates, so they win.
func (s *keyedState[K, S]) wake(step *engine.Step, lane *engine.Lane, stripe *stateStripe[K, S]) {
	w := waker[K, S]{of: s, stripe: stripe, fire: func(table.ID) {}}
	w.moveTo(lane)
	w.wakeAll(s.cadence.passed(step))
}

// A waker handles the deadlines of one stripe.
type waker[K comparable, S any] struct {
	of      *keyedState[K, S]
	stripe  *stateStripe[K, S]
	fire    func(table.ID)
	lane    *engine.Lane
	expired *output[Pair[K, S]]
}

func (w *waker[K, S]) moveTo(lane *engine.Lane) {
	if w.lane == lane {
		return
	}
	w.lane, w.expired = lane, &output[Pair[K, S]]{emit: func([]Pair[K, S]) {}}
	if w.of.expired != nil {
		w.expired = w.of.expired.output(lane)
	}
}

func (w *waker[K, S]) wakeAll(until int64) {
	for _, key := range w.stripe.agenda.Due(until) {
		w.wakeKey(table.ID(key), until)
		w.of.arm(w.stripe, table.ID(key))
	}
	w.expired.flush()
}

// wakeKey handles a key's deadlines up to a time.
func (w *waker[K, S]) wakeKey(id table.ID, until int64) {
	if !w.of.exact {
		w.wakeAt(id, until)
		return
	}
	for next := w.of.deadline(w.stripe, id); next != 0 && next <= until; next = w.of.deadline(w.stripe, id) {
		w.stripe.now = next
		w.wakeAt(id, next)
	}
}

// wakeAt fires a key's timer, and then drops its value, as each is due.
func (w *waker[K, S]) wakeAt(id table.ID, now int64) {
	stripe, isDue := w.stripe, func(deadline int64) bool { return deadline != 0 && deadline <= now }
	if times := stripe.timesOf(id); isDue(times.Timer) {
		stripe.setTimes(id, entry.Times{Touched: times.Touched})
		stripe.change(id)
		w.fire(id)
	}
	if isDue(w.of.expiry(stripe, id)) {
		w.expired.add(Pair[K, S]{stripe.Key(id), stripe.At(id).value})
		stripe.set(id, *new(S), false)
	}
}

// instant returns t as a deadline.
func instant(t time.Time) int64 { return int64(min(max(t.Sub(time.Unix(0, 0)), 1), farFuture)) }
