// Package grid is the arithmetic of ticks, panes and windows. Times are
// nanoseconds since the Unix epoch.
package grid

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/window"
)

// Floor returns the last multiple of step at or before t.
func Floor(t int64, step time.Duration) int64 {
	return t - (t%int64(step)+int64(step))%int64(step)
}

// Ceil returns the first multiple of step at or after t.
func Ceil(t int64, step time.Duration) int64 { return -Floor(-t, step) }

// Windows are those of a spec.
type Windows struct{ window.Spec }

// mostPanes is over a week of seconds. On event time, a single record costs a
// commit for each window that holds it.
const mostPanes = 1_000_000

// Check returns an error unless the windows suit a stream that emits every period.
func (w Windows) Check(period time.Duration) error {
	if w.Length == w.Slide {
		return checkMultiple("length", w.Length, period)
	}
	if err := errors.Join(checkMultiple("length", w.Length, period), checkMultiple("slide", w.Slide, period)); err != nil {
		return err
	}
	if panes := int64(w.Length / w.Pane()); panes > mostPanes {
		return fmt.Errorf("window: %v has %d panes of %v, and the most is %d; use a longer slide that divides the length", w.Spec, panes, w.Pane(), mostPanes)
	}
	return nil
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

// Pane returns the width of a pane: the longest span that no window's edge cuts.
func (w Windows) Pane() time.Duration {
	width, rest := w.Length, w.Slide
	for rest != 0 {
		width, rest = rest, width%rest
	}
	return width
}

// After returns the end of the first window that ends after t.
func (w Windows) After(t int64) int64 { return Ceil(t+1, w.Slide) }

// Expired returns the latest time that no window ending after t holds.
func (w Windows) Expired(t int64) int64 { return w.After(t) - int64(w.Length) }

// Panes are those of some windows. A pane is known by its end.
type Panes struct {
	Windows
	Width time.Duration
}

// Panes returns the windows' panes.
func (w Windows) Panes() Panes { return Panes{w, w.Pane()} }

// OfTick returns the pane that has the batch of a tick, and whether any window
// holds that pane. None does if it falls in a gap between windows.
func (p Panes) OfTick(tick int64) (end int64, held bool) {
	end = Ceil(tick, p.Width)
	return end, end > p.Expired(end-1)
}

// OfRecord is OfTick for a record's time. One at the very end of a pane is in the next.
func (p Panes) OfRecord(at int64) (end int64, held bool) { return p.OfTick(at + 1) }
