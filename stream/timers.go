package stream

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/entry"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/window"
)

// farFuture bounds deadlines, so that rounding them up cannot overflow.
const farFuture = 1 << 62

func (s *stateShard[K, S]) timesOf(id table.ID) entry.Times {
	if int(id) < len(s.times) {
		return s.times[id]
	}
	return entry.Times{}
}

func (s *stateShard[K, S]) setTimes(id table.ID, times entry.Times) {
	if s.timesOf(id) != times {
		s.times = table.Extend(s.times, int(id)+1)
		s.times[id] = times
	}
}

// touch starts a key's TTL again, if there is one.
func (s *keyedState[K, S]) touch(shard *stateShard[K, S], id table.ID) {
	if s.ttl == 0 {
		return
	}
	if times := shard.timesOf(id); times.Touched != max(shard.now, 1) {
		shard.setTimes(id, entry.Times{Touched: max(shard.now, 1), Timer: times.Timer})
		shard.change(id)
	}
}

// expiry returns when a key's value expires, or zero.
func (s *keyedState[K, S]) expiry(shard *stateShard[K, S], id table.ID) int64 {
	touched := shard.timesOf(id).Touched
	if s.ttl == 0 || touched == 0 || !shard.At(id).exists {
		return 0
	}
	return min(touched+int64(min(s.ttl, farFuture)), farFuture)
}

// deadline returns the first of a key's deadlines, or zero.
func (s *keyedState[K, S]) deadline(shard *stateShard[K, S], id table.ID) int64 {
	expiry, timer := s.expiry(shard, id), shard.timesOf(id).Timer
	return min(cmp.Or(expiry, timer), cmp.Or(timer, expiry))
}

// arm puts a key on the agenda. Times there are whole periods, so keys share them.
func (s *keyedState[K, S]) arm(shard *stateShard[K, S], id table.ID) {
	switch first := s.deadline(shard, id); {
	case first == 0:
	case s.cadence.clock == recordClock: // the watermark stops anywhere
		shard.agenda.Wake(int32(id), max(window.Floor(first, s.cadence.period), 1))
	default:
		shard.agenda.Wake(int32(id), window.Ceil(first, s.cadence.period))
	}
}

// armRestored arms the keys that a run starts with. Those from before there was
// a TTL begin it now, and with no TTL now, the time when one began is dropped.
func (s *keyedState[K, S]) armRestored(shard *stateShard[K, S]) {
	if s.ttl == 0 && len(shard.times) == 0 {
		return
	}
	for id := range shard.All() {
		if times := shard.timesOf(id); times.Touched == 0 && shard.now > 0 {
			s.touch(shard, id)
		} else if times.Touched != 0 && s.ttl == 0 {
			shard.setTimes(id, entry.Times{Timer: times.Timer})
			shard.change(id)
		}
		s.arm(shard, id)
	}
}

// wake drops each of a shard's values whose TTL has run out. It comes after the
// batch's updates, so they win.
func (s *keyedState[K, S]) wake(step *engine.Step, lane *engine.Lane, shard *stateShard[K, S]) {
	w := waker[K, S]{of: s, shard: shard, fire: func(table.ID) {}}
	w.moveTo(lane)
	w.wakeAll(s.cadence.passed(step))
}

// A waker handles the deadlines of one shard.
type waker[K comparable, S any] struct {
	of      *keyedState[K, S]
	shard   *stateShard[K, S]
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
	for _, key := range w.shard.agenda.Due(until) {
		w.wakeKey(table.ID(key), until)
		w.of.arm(w.shard, table.ID(key))
	}
	w.expired.flush()
}

// wakeKey handles a key's deadlines up to a time.
func (w *waker[K, S]) wakeKey(id table.ID, until int64) {
	if !w.of.exact {
		w.wakeAt(id, until)
		return
	}
	for next := w.of.deadline(w.shard, id); next != 0 && next <= until; next = w.of.deadline(w.shard, id) {
		w.shard.now = next
		w.wakeAt(id, next)
	}
}

// wakeAt fires a key's timer, and then drops its value, as each is due.
func (w *waker[K, S]) wakeAt(id table.ID, now int64) {
	shard, isDue := w.shard, func(deadline int64) bool { return deadline != 0 && deadline <= now }
	if times := shard.timesOf(id); isDue(times.Timer) {
		shard.setTimes(id, entry.Times{Touched: times.Touched})
		shard.change(id)
		w.fire(id)
	}
	if isDue(w.of.expiry(shard, id)) {
		w.expired.add(Pair[K, S]{shard.Key(id), shard.At(id).value})
		shard.set(id, *new(S), false)
	}
}

// instant returns t as a deadline.
func instant(t time.Time) int64 { return int64(min(max(t.Sub(time.Unix(0, 0)), 1), farFuture)) }
