package keyed

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// setSpan is for state that holds records for a span of event time, with a timer for the first to
// end. Watched says that something is emitted when they do.
func (s *settings) setSpan(span time.Duration, watched bool) {
	s.lifetime, s.store.Span = checkpoint.Lifetime{Span: span, Watched: watched}, &span
}

// notBeforeFloor returns the timer for an end. A shorter span may have put that before the
// watermark, whose times have already been emitted.
func (s *settings) notBeforeFloor(end int64) int64 { return min(max(end, s.floor, 1), flow.FarFuture) }

// changeLifetime applies the code's TTL, span or gap to keys that were written for another, or
// that are the initial ones. That goes through all of the state.
func (s *State[K, S]) changeLifetime(step *engine.Step) {
	ttlStart, ready := s.ttlStart(step)
	if !ready {
		return
	}
	memo := &s.store.Memo
	from := memo.Lifetime.Span
	if from == checkpoint.UnknownSpan {
		from = s.lifetime.Span
	}
	memo.Woken = 0 // A key may now be due at a time that has passed.
	respan := func(_ *worker.Lane, stripe *stripe[K, S]) {
		for id := range stripe.Index.All() {
			before := stripe.timesOf(id)
			if after := s.shape.respan(stripe.At(id), before, from, ttlStart); before != (times{}) || after != (times{}) {
				stripe.setTimes(id, after)
				stripe.change(id)
			}
		}
	}
	s.eachStripe(step, respan)
	s.eachColdKey(step, respan)
	s.save(step)
	memo.Lifetime = s.lifetime
}

// ttlStart returns when to start the TTLs that are not running. On event time it is not
// ready until some partition has shown a time, and takes the furthest, since any may have
// had a key's last record.
func (s *settings) ttlStart(step *engine.Step) (at int64, ready bool) {
	if s.ttl == 0 || s.input.Timing.Domain != flow.RecordTime {
		return s.now, true
	}
	return max(s.now, step.Furthest), max(step.Newest, step.Furthest) != 0
}
