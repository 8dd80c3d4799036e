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
	if times := shard.timesOf(id); times.Touched != s.now {
		shard.setTimes(id, entry.Times{Touched: s.now, Timer: times.Timer})
		shard.change(id)
	}
}

// expiry returns when a key's value expires, or zero.
func (s *keyedState[K, S]) expiry(shard *stateShard[K, S], id table.ID) int64 {
	if s.ttl == 0 || !shard.At(id).exists {
		return 0
	}
	return min(shard.timesOf(id).Touched+int64(min(s.ttl, farFuture)), farFuture)
}

// arm puts a key on the agenda for the first of its deadlines.
func (s *keyedState[K, S]) arm(shard *stateShard[K, S], id table.ID) {
	expiry, timer := s.expiry(shard, id), shard.timesOf(id).Timer
	if first := min(cmp.Or(expiry, timer), cmp.Or(timer, expiry)); first != 0 {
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
		if times := shard.timesOf(id); times.Touched == 0 {
			s.touch(shard, id)
		} else if s.ttl == 0 {
			shard.setTimes(id, entry.Times{Timer: times.Timer})
			shard.change(id)
		}
		s.arm(shard, id)
	}
}

// wake calls fire for each of a shard's timers that is due, and then drops each
// value whose TTL has run out. It comes after the batch's updates, so they win.
func (s *keyedState[K, S]) wake(step *engine.Step, lane *engine.Lane, shard *stateShard[K, S], fire func(table.ID)) {
	if !step.Stamp.Closes || step.CatchUp && !s.cadence.windowed() { // records are yet to come
		return
	}
	expired := &output[Pair[K, S]]{emit: func([]Pair[K, S]) {}}
	if s.expired != nil {
		expired = s.expired.output(lane)
	}
	for _, key := range shard.agenda.Due(s.now) {
		id := table.ID(key)
		if times := shard.timesOf(id); s.isDue(times.Timer) {
			shard.setTimes(id, entry.Times{Touched: times.Touched})
			shard.change(id)
			fire(id)
		}
		if s.isDue(s.expiry(shard, id)) {
			expired.add(Pair[K, S]{shard.Key(id), shard.At(id).value})
			shard.change(id).exists = false
		}
		s.arm(shard, id)
	}
	expired.flush()
}

func (s *keyedState[K, S]) isDue(deadline int64) bool { return deadline != 0 && deadline <= s.now }

// instant returns t as a deadline.
func instant(t time.Time) int64 { return int64(min(max(t.Sub(time.Unix(0, 0)), 1), farFuture)) }
