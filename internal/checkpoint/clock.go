package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/window"
)

// ResetClock brings batch time, which is ahead, back to now. Open windows, TTLs
// and timers move with it, so none is lost and each has as long to go as it had.
func (e *Edit) ResetClock(ctx context.Context, now time.Time) error {
	from := e.After.Last.Closed()
	if from <= now.UnixNano() {
		return errors.New("batch time is not ahead of this machine's clock")
	}
	err := e.settled()
	if err != nil {
		return err
	}
	specs := e.After.windows()
	maps.DeleteFunc(specs, func(name string, _ grid.Windows) bool { return e.After.Entries[name].Layout.EventTime })
	if err := e.After.checkPanes(specs, from); err != nil {
		return err
	}
	to := e.After.earliestTime(specs, from, now.UnixNano())
	for name, spec := range specs {
		err = errors.Join(err, e.shiftPanes(ctx, name, slidesBetween(spec, from, to)))
	}
	for _, name := range e.After.Names(KeyedState) {
		if !e.After.Entries[name].Layout.EventTime {
			err = errors.Join(err, e.shiftTimes(ctx, name, from-to))
		}
	}
	e.After.Last.Time, e.After.Last.Closes = to, true
	return err
}

// windows returns the spec of each entry that has one.
func (m *Manifest) windows() map[string]grid.Windows {
	specs := map[string]grid.Windows{}
	for name, e := range m.Entries {
		if spec, ok := e.Layout.windows(); ok {
			specs[name] = spec
		}
	}
	return specs
}

// every parts a window's length from its slide.
const every = " every "

func (l Layout) windows() (_ grid.Windows, ok bool) {
	first, second, _ := strings.Cut(l.Window, every)
	length, _ := time.ParseDuration(first)
	slide, _ := time.ParseDuration(second)
	return grid.Windows{Spec: window.Sliding(length, slide)}, min(length, slide) > 0
}

// slidesBetween returns how far the window that is next at from must move to be
// the next at to.
func slidesBetween(spec grid.Windows, from, to int64) int64 { return spec.After(from) - spec.After(to) }

// checkPanes refuses a pane that starts after batch time, which earliestTime
// would chase for ever.
func (m *Manifest) checkPanes(specs map[string]grid.Windows, closed int64) error {
	for name, spec := range specs {
		if m.Entries[name].Log.latest()-int64(spec.Pane()) > closed {
			return corrupt("%q has a pane that starts after the last batch", name)
		}
	}
	return nil
}

// earliestTime returns the first time from to on that leaves no pane in the
// future. That is later than to only if some pane is shorter than its slide.
func (m *Manifest) earliestTime(specs map[string]grid.Windows, from, to int64) int64 {
	for name, spec := range specs {
		newest := m.Entries[name].Log.latest() - slidesBetween(spec, from, to)
		if start := newest - int64(spec.Pane()); start > to {
			return m.earliestTime(specs, from, start)
		}
	}
	return to
}

func (e *Edit) shiftPanes(ctx context.Context, name string, back int64) error {
	log := &e.After.Entries[name].Log
	frames, err := e.job.Frames(ctx, *log)
	slices.SortStableFunc(frames, ByTag) // each shard's come in turn
	for i := range frames {
		frames[i].Tag -= back
	}
	e.rewrites[name], log.Expired = frames, max(log.Expired-back, 0)
	return err
}

func (e *Edit) shiftTimes(ctx context.Context, name string, back int64) error {
	stored := e.After.Entries[name]
	frames, err := e.job.Frames(ctx, stored.Log)
	if err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	shift := func(t int64) int64 { return max(t-back, min(t, 1)) } // zero stays none
	entries := stored.Layout.Entries()
	return Latest(entries, frames, nil, func(tag int64, states map[string]entry.State[string]) error {
		var w codec.Writer
		for key, s := range states {
			s.Times = entry.Times{Touched: shift(s.Times.Touched), Timer: shift(s.Times.Timer)}
			entries.Write(&w, key, s)
		}
		e.rewrites[name] = []Frame{{tag, w.Bytes}}
		return w.Err
	})
}
