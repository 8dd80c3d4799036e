package engine

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/grid"
)

// A schedule gives batches their ids and times. Ticks are the multiples of the
// interval since the Unix epoch. Times never fall, whatever the clock does.
type schedule struct {
	interval time.Duration
	run      string
	last     checkpoint.Stamp
	// open is the tick that input now belongs to, and deadline is when to close
	// it. The deadline has a monotonic reading, so no jump of the clock moves it.
	open     int64
	deadline time.Time
	// ahead says that the open tick was ahead of the clock when that was last checked.
	ahead bool
}

// start opens the coming tick. Those missed since the last batch stay unclosed.
func (s *schedule) start(now time.Time) {
	s.openAfter(max(s.last.Closed(), now.UnixNano()), now)
}

// advance opens the tick that follows the last batch, which was sealed at now.
func (s *schedule) advance(now time.Time) {
	if s.open <= s.last.Closed() {
		s.openAfter(s.last.Closed(), now)
	}
}

// If the clock has gone back, ticks go on an interval apart, ahead of it.
func (s *schedule) openAfter(t int64, now time.Time) {
	s.open = grid.Ceil(t+1, s.interval)
	wait := time.Duration(s.open - now.UnixNano())
	if s.lead(now) > 0 {
		wait = s.interval
	}
	s.deadline = now.Add(wait)
}

// tickAt returns the tick for input sealed at now, and whether it has passed.
func (s *schedule) tickAt(now time.Time) (tick int64, passed bool) {
	latest := grid.Floor(now.UnixNano(), s.interval)
	return max(s.open, latest), latest >= s.open || !now.Before(s.deadline)
}

// lead returns how far the open tick is beyond any that the clock could explain.
func (s *schedule) lead(now time.Time) time.Duration {
	return time.Duration(s.open-now.UnixNano()) - 2*s.interval
}

// checkLead returns the lead, and whether the schedule has only now got ahead.
func (s *schedule) checkLead(now time.Time) (lead time.Duration, isNew bool) {
	lead = s.lead(now)
	isNew = lead > 0 && !s.ahead
	s.ahead = lead > 0
	return lead, isNew
}

// nextWindow returns the batch for the event-time windows with an end. Updating names
// the operator if it is only an early update. The batch shares the tick of the batch before it.
func (s *schedule) nextWindow(end int64, updating string) checkpoint.Intent {
	if updating == "" {
		s.last.Fired = end
	}
	intent := s.next(s.last.Time, s.last.Closes)
	intent.Window, intent.Updating = end, updating
	return intent
}

// next returns the next batch, without its input.
func (s *schedule) next(tick int64, closes bool) checkpoint.Intent {
	after := s.last.Run
	s.last.ID, s.last.Time, s.last.Closes, s.last.Run = s.last.ID+1, tick, closes, s.run
	return checkpoint.Intent{Stamp: s.last, After: after, Bounds: checkpoint.Bounds{Floor: s.last.Watermark}}
}
