package keyed

import (
	"cmp"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/keyed/timerqueue"
)

// A key has up to two deadlines: its timer, and the end of its TTL. The stripe's timer
// queue wakes the key at the earlier of them, or before. A time of zero means none.

// times are a key's, each zero if it has none.
type times struct {
	// touched is when its TTL began. Storing that, and not its end, lets a new
	// TTL apply to old keys.
	touched int64
	timer   int64
}

func (s *stripe[K, S]) timesOf(id table.ID) times {
	if int(id) < len(s.times) {
		return s.times[id]
	}
	return times{}
}

func (s *stripe[K, S]) setTimes(id table.ID, t times) {
	if s.timesOf(id) != t {
		s.times = table.Extend(s.times, int(id)+1)
		s.times[id] = t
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

// expiry returns when the value of a key with these times expires.
func (s *settings) expiry(t times, hasValue bool) int64 {
	if s.ttl == 0 || t.touched == 0 || !hasValue {
		return 0
	}
	return min(t.touched+int64(min(s.ttl, flow.FarFuture)), flow.FarFuture)
}

// deadline returns the first of such a key's deadlines.
func (s *settings) deadline(t times, hasValue bool) int64 {
	expiry := s.expiry(t, hasValue)
	return min(cmp.Or(expiry, t.timer), cmp.Or(t.timer, expiry))
}

// enqueue puts a key in a timer queue. Times there are whole periods, so that keys
// share them. They are rounded down on event time, since the watermark may stop anywhere.
func (s *settings) enqueue(queue *timerqueue.Queue, id table.ID, t times, hasValue bool) {
	switch first, timing := s.deadline(t, hasValue), &s.input.Timing; {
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
		now = max(now, stripe.timesOf(id).touched)
	}
	stripe.setTouched(id, now)
}

func (s *stripe[K, S]) setTouched(id table.ID, at int64) {
	if t := s.timesOf(id); t.touched != at {
		s.setTimes(id, times{touched: at, timer: t.timer})
		s.change(id)
	}
}

func (s *stripe[K, S]) setTimer(id table.ID, at int64) {
	s.setTimes(id, times{touched: s.timesOf(id).touched, timer: at})
	s.change(id)
}

// notYetWoken returns the wake of a row that has a deadline, which may be in the past.
func (s *settings) notYetWoken(deadline int64) int64 {
	if deadline == 0 {
		return 0
	}
	return max(deadline, s.store.Memo.Woken+1)
}

// expiresByHorizon reports whether rows that do not wake expire as the tree's horizon passes them.
func (s *settings) expiresByHorizon() bool {
	return s.store.Memo.Lifetime == s.lifetime && (s.store.Layout.Kind == checkpoint.Join || s.ttl > 0 && !s.lifetime.Watched)
}

// expirer returns a visitor that drops each value whose TTL has run out. It comes after the
// batch's updates, so they win.
func (s *State[K, S]) expirer(step *engine.Step) visitor[K, S] {
	return func(lane *worker.Lane, stripe *stripe[K, S]) {
		w := waker[K, S]{state: s, stripe: stripe, fire: func(table.ID) {}}
		w.moveTo(lane)
		w.wakeAll(s.input.Timing.Passed(step))
	}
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
	filedBy := until
	if timing := &w.state.input.Timing; timing.Domain == flow.BatchTime { // A batch that is repeated may be from another interval.
		filedBy = grid.Ceil(until, timing.Period)
	}
	for _, key := range w.stripe.queue.Due(filedBy) {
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
	if isDue(stripe.timesOf(id).timer, now) {
		stripe.setTimer(id, 0)
		w.fire(id)
	}
	if c := stripe.At(id); isDue(w.state.expiry(stripe.timesOf(id), c.exists), now) {
		if w.state.expired != nil {
			w.expired.Add(flow.Pair[K, S]{stripe.Key(id), c.value})
		} else if !c.changed && stripe.timesOf(id).timer == 0 && w.state.expiresByHorizon() {
			c.stored = false // Its row needs no tombstone.
		}
		stripe.set(id, *new(S), false)
	}
}

func isDue(deadline, now int64) bool { return deadline != 0 && deadline <= now }
