package admin

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// ResetClock brings a batch time that is in the future back to now. Open windows, TTLs and timers
// move with it, so none is lost and each has as long to go as it had.
func (e *Edit) ResetClock(now time.Time) error {
	from := e.After.Last.Closed()
	if from <= now.UnixNano() {
		return errors.New("batch time is not ahead of this machine's clock")
	}
	if err := e.checkNoIntent(); err != nil {
		return err
	}
	specs := e.windows()
	maps.DeleteFunc(specs, func(name string, _ grid.Windows) bool { return e.After.Entries[name].Layout.EventTime })
	if err := e.checkPanes(specs, from); err != nil {
		return err
	}
	to := e.earliestTime(specs, from, now.UnixNano())
	for name, spec := range specs {
		e.shifts[name] = shift(slidesBetween(spec, from, to))
	}
	for _, name := range e.After.Names(checkpoint.KeyedState) {
		if !e.After.Entries[name].Layout.EventTime {
			e.shifts[name] = shift(from - to)
		}
	}
	e.After.Last.Time, e.After.Last.Closes = to, true
	return nil
}

// windows returns the window spec of each entry that has one.
func (e *Edit) windows() map[string]grid.Windows {
	specs := map[string]grid.Windows{}
	for name, stored := range e.After.Entries {
		if window := stored.Layout.Window; window.Length > 0 {
			specs[name] = window.Grid()
		}
	}
	return specs
}

// slidesBetween returns the distance from the first window end after to, up to the first one after
// from. It is a whole number of slides, in nanoseconds.
func slidesBetween(spec grid.Windows, from, to int64) int64 { return spec.After(from) - spec.After(to) }

// checkPanes refuses a pane that starts after the batch time, since earliestTime would never return.
func (e *Edit) checkPanes(specs map[string]grid.Windows, closed int64) error {
	for name, spec := range specs {
		if e.After.Entries[name].LatestTag()-int64(spec.Pane()) > closed {
			return segment.Corruptf("%q has a pane that starts after the last batch", name)
		}
	}
	return nil
}

// earliestTime returns the first batch time, at or after to, that leaves no shifted pane in the
// future. That is later than to only if some pane is shorter than its slide.
func (e *Edit) earliestTime(specs map[string]grid.Windows, from, to int64) int64 {
	for name, spec := range specs {
		newest := e.After.Entries[name].LatestTag() - slidesBetween(spec, from, to)
		if start := newest - int64(spec.Pane()); start > to {
			return e.earliestTime(specs, from, start)
		}
	}
	return to
}

// A shift moves times back by so many nanoseconds.
type shift int64

// of returns a time after the shift. Zero means no time, so only zero becomes zero.
func (back shift) of(t int64) int64 { return max(t-int64(back), min(t, 1)) }

// apply rewrites an entry, unless its rows have no times.
func (back shift) apply(ctx context.Context, root *checkpoint.Editor, e *checkpoint.Entry) error {
	e.Memo.Woken = max(e.Memo.Woken-int64(back), 0)
	if !mayHaveTimes(e) {
		return nil
	}
	expired := e.Rows.Horizon
	return root.Rewrite(ctx, e, max(expired-int64(back), 0), func(row *sst.Row, add func(*sst.Row)) error {
		if row.Touched != 0 && row.Touched <= expired { // Only the key's timer is left.
			row.Value = nil
		}
		row.Tag, row.Touched, row.Timer, row.Wake = back.of(row.Tag), back.of(row.Touched), back.of(row.Timer), back.of(row.Wake)
		add(row)
		return nil
	})
}

// mayHaveTimes is false for keyed state that has no TTL and no timer. A row with a timer has a wake.
func mayHaveTimes(e *checkpoint.Entry) bool {
	for f := range e.Rows.Files {
		if f.Summary.LastWake != 0 {
			return true
		}
	}
	return e.Layout.Kind != checkpoint.KeyedState || e.Memo.Lifetime.Span != 0 || e.Rows.Horizon != 0 || len(e.Unsorted) > 0
}
