package engine

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/window"
)

// A schedule gives batches their ids and times. Ticks are the multiples of the
// interval since the Unix epoch. Times never fall, whatever the clock does.
type schedule struct {
	interval time.Duration
	last     checkpoint.Stamp
	// open is the tick that input now belongs to, and deadline is when to close
	// it. The deadline has a monotonic reading, so no jump of the clock moves it.
	open     int64
	deadline time.Time
}

// closed returns the time up to which every tick is closed.
func (s *schedule) closed() int64 {
	if s.last.Closes {
		return s.last.Time
	}
	return s.last.Time - 1
}

// start opens the coming tick. Those missed since the last batch stay unclosed.
func (s *schedule) start(now time.Time) {
	s.openAfter(max(s.closed(), now.UnixNano()), now)
}

// advance notes a batch that was sealed at now.
func (s *schedule) advance(stamp checkpoint.Stamp, now time.Time) {
	s.last = stamp
	if stamp.Closes && stamp.Time >= s.open {
		s.openAfter(stamp.Time, now)
	}
}

// If the clock has gone back, ticks go on an interval apart, ahead of it.
func (s *schedule) openAfter(t int64, now time.Time) {
	s.open = window.Ceil(t+1, s.interval)
	wait := time.Duration(s.open - now.UnixNano())
	if wait > 2*s.interval {
		wait = s.interval
	}
	s.deadline = now.Add(wait)
}

// tickAt returns the tick for input sealed at now, and whether it has passed.
func (s *schedule) tickAt(now time.Time) (tick int64, passed bool) {
	latest := window.Floor(now.UnixNano(), s.interval)
	return max(s.open, latest), latest >= s.open || !now.Before(s.deadline)
}

// next returns the stamp of the next batch.
func (s *schedule) next(tick int64, closes bool) checkpoint.Stamp {
	return checkpoint.Stamp{ID: s.last.ID + 1, Time: tick, Closes: closes}
}
