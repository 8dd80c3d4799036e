package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/grid"
)

// ResetClock brings a batch time that is in the future back to now. Open windows, TTLs and timers
// move with it, so none is lost and each has as long to go as it had.
func (e *Edit) ResetClock(ctx context.Context, now time.Time) error {
	from := e.After.Last.Closed()
	if from <= now.UnixNano() {
		return errors.New("batch time is not ahead of this machine's clock")
	}
	err := e.checkNoIntent()
	if err != nil {
		return err
	}
	specs := e.windows()
	maps.DeleteFunc(specs, func(name string, _ grid.Windows) bool { return e.After.Entries[name].Layout.EventTime })
	if err := e.checkPanes(specs, from); err != nil {
		return err
	}
	to := e.earliestTime(specs, from, now.UnixNano())
	for name, spec := range specs {
		err = errors.Join(err, e.shiftPanes(ctx, name, slidesBetween(spec, from, to)))
	}
	for _, name := range e.After.Names(checkpoint.KeyedState) {
		if !e.After.Entries[name].Layout.EventTime {
			err = errors.Join(err, e.shiftTimes(ctx, name, from-to))
		}
	}
	e.After.Last.Time, e.After.Last.Closes = to, true
	return err
}

// windows returns the window spec of each entry that has one.
func (e *Edit) windows() map[string]grid.Windows {
	specs := map[string]grid.Windows{}
	for name, stored := range e.After.Entries {
		if spec, ok := stored.Layout.Windows(); ok {
			specs[name] = spec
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
		if e.After.Entries[name].Log.LatestTag()-int64(spec.Pane()) > closed {
			return checkpoint.Corruptf("%q has a pane that starts after the last batch", name)
		}
	}
	return nil
}

// earliestTime returns the first batch time, at or after to, that leaves no shifted pane in the
// future. That is later than to only if some pane is shorter than its slide.
func (e *Edit) earliestTime(specs map[string]grid.Windows, from, to int64) int64 {
	for name, spec := range specs {
		newest := e.After.Entries[name].Log.LatestTag() - slidesBetween(spec, from, to)
		if start := newest - int64(spec.Pane()); start > to {
			return e.earliestTime(specs, from, start)
		}
	}
	return to
}

func (e *Edit) shiftPanes(ctx context.Context, name string, back int64) error {
	log := &e.After.Entries[name].Log
	frames, err := e.job.Frames(ctx, *log)
	slices.SortStableFunc(frames, checkpoint.ByTag) // An assembled log has one shard after another.
	for i := range frames {
		frames[i].Tag -= back
	}
	e.rewrites[name] = frames
	log.Expired = max(log.Expired-back, 0)
	return err
}

func (e *Edit) shiftTimes(ctx context.Context, name string, back int64) error {
	stored := e.After.Entries[name]
	frames, err := e.job.Frames(ctx, stored.Log)
	if err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	shift := func(t int64) int64 { return max(t-back, min(t, 1)) } // Zero means no time, so only zero becomes zero.
	entries := stored.Layout.Entries()
	return checkpoint.Latest(entries, frames, nil, func(tag int64, states map[string]entry.State[string]) error {
		var w codec.Writer
		for key, s := range states {
			s.Times = entry.Times{Touched: shift(s.Times.Touched), Timer: shift(s.Times.Timer)}
			entries.Write(&w, key, s)
		}
		e.rewrites[name] = []checkpoint.Frame{{Tag: tag, Data: w.Bytes}}
		return w.Err
	})
}
