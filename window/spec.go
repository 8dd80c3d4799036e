// Package window describes windows: [Tumbling], [Sliding] and [Session].
//
// A window ends at a multiple of its slide since the Unix epoch. It holds the
// batches whose time t has end-length < t <= end, or on event time, the records
// with end-length <= t < end.
package window

import (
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
