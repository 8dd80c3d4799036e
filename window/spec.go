// Package window describes windows and aggregates their panes. It has no
// clock: times are given to it, as nanoseconds since the Unix epoch.
//
// A window ends at a multiple of its slide. It holds the batches whose time t has
// end-length < t <= end, or on event time, the records with end-length <= t < end.
// Most programs need only [Tumbling], [Sliding] and [Session].
package window

import (
	"errors"
	"fmt"
	"time"
)

// A Spec is the length of a window and the time from one window to the next.
type Spec struct {
	Length, Slide time.Duration
	// Early, on event time, also emits a window before it is complete, at each
	// tick in which it has changed. Such a batch has Early set. Of windows that
	// overlap, only the next to complete is shown.
	Early bool
}

// WithEarlyUpdates sets [Spec.Early].
func (s Spec) WithEarlyUpdates() Spec {
	s.Early = true
	return s
}

// Tumbling returns windows that follow each other with no gap and no overlap.
func Tumbling(length time.Duration) Spec { return Sliding(length, length) }

// Sliding returns a window of the last length, every slide. If slide is the
// longer, the batches between windows belong to none.
func Sliding(length, slide time.Duration) Spec { return Spec{Length: length, Slide: slide} }

// String describes the spec, as in "10s every 5s".
func (s Spec) String() string { return fmt.Sprintf("%v every %v", s.Length, s.Slide) }

// Check returns an error unless the spec suits a stream that emits every period.
func (s Spec) Check(period time.Duration) error {
	if s.Length == s.Slide {
		return checkMultiple("length", s.Length, period)
	}
	return errors.Join(checkMultiple("length", s.Length, period), checkMultiple("slide", s.Slide, period))
}

func checkMultiple(what string, d, period time.Duration) error {
	if d > 0 && d%period == 0 {
		return nil
	}
	nearest := period.String()
	if below := d.Truncate(period); below > 0 {
		nearest = fmt.Sprintf("%v or %v", below, below+period)
	}
	return fmt.Errorf("window: %s %v is not a positive multiple of %v, the period of the incoming batches; try %s", what, d, period, nearest)
}

// Pane returns the end of the pane that holds time t. Panes are the longest
// spans that no window's edge cuts.
func (s Spec) Pane(t int64) int64 {
	width, rest := s.Length, s.Slide
	for rest != 0 {
		width, rest = rest, width%rest
	}
	return Ceil(t, width)
}

// End returns the end of the first window that ends at or after t.
func (s Spec) End(t int64) int64 { return Ceil(t, s.Slide) }

// Expired returns the latest time that no window ending at or after t holds.
func (s Spec) Expired(t int64) int64 { return s.End(t) - int64(s.Length) }

// Floor returns the last multiple of step at or before t.
func Floor(t int64, step time.Duration) int64 {
	return t - (t%int64(step)+int64(step))%int64(step)
}

// Ceil returns the first multiple of step at or after t.
func Ceil(t int64, step time.Duration) int64 { return -Floor(-t, step) }
