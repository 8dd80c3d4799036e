package stream

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/window"
)

// A timeline follows which panes of a window have anything in them.
type timeline struct {
	spec    grid.Windows
	width   time.Duration // of a pane
	in, out cadence
	panes   []int64 // their ends, oldest first
	expired int64
	// changed has the windows that are owed an early update.
	changed map[int64]bool
}

func newTimeline[T any](in *node[T], site *engine.Site, spec window.Spec) timeline {
	job, period := in.job, in.cadence.period
	in.checkTimes(site)
	in.cadence.checkFinal(job, site)
	if in.timed {
		period = time.Millisecond
	} else if spec.Early {
		job.report(site, errors.New("early updates need each record's time; put EventTime before it, and no other window"))
	}
	windows := grid.Windows{Spec: spec}
	if err := windows.Check(period); err != nil {
		job.report(site, err)
		windows.Spec = window.Tumbling(period) // so that later operators can be checked
	}
	t := timeline{spec: windows, width: windows.Pane(), in: in.cadence, out: cadence{period: windows.Slide, length: windows.Length}}
	if in.cadence.clock != batchClock {
		t.out.clock = windowClock
	}
	if spec.Early {
		t.out.early, t.changed = site.Name, map[int64]bool{}
	}
	return t
}

// pane returns the pane to which a step's input belongs, and whether any window
// holds that pane.
func (t *timeline) pane(step *engine.Step) (end int64, held bool) { return t.paneAt(t.in.time(step)) }

// paneOf is pane for a record's time. One at a pane's very end is in the next.
func (t *timeline) paneOf(at int64) (end int64, held bool) { return t.paneAt(at + 1) }

func (t *timeline) paneAt(at int64) (end int64, held bool) {
	end = grid.Ceil(at, t.width)
	return end, end > t.spec.Expired(end-1)
}

// note marks a pane as having something in it.
func (t *timeline) note(pane int64) {
	if i, found := slices.BinarySearch(t.panes, pane); !found {
		t.panes = slices.Insert(t.panes, i, pane)
	}
	if t.changed != nil {
		t.changed[t.spec.After(pane-1)] = true
	}
}

// after returns the panes that end after one time, and by another.
func (t *timeline) after(start, end int64) []int64 {
	from, _ := slices.BinarySearch(t.panes, start+1)
	until, _ := slices.BinarySearch(t.panes, end+1)
	return t.panes[min(from, until):until]
}

// slide follows a window's batch. Unless that was a preview, it forgets the panes
// that no later window holds.
func (t *timeline) slide(step *engine.Step) {
	if delete(t.changed, step.Window); step.Preview != "" {
		return
	}
	t.expired = t.spec.Expired(t.out.time(step))
	for len(t.panes) > 0 && t.panes[0] <= t.expired {
		t.panes = t.panes[1:]
	}
}

func (t *timeline) due(after int64) int64 {
	if len(t.panes) == 0 {
		return engine.Never
	}
	return t.spec.After(max(after, t.panes[0]-1))
}

// nextPreview returns the first incomplete window that has changed since it was
// shown. Of windows that overlap, only the next to complete can be shown.
func (t *timeline) nextPreview(fired int64) engine.Preview {
	p := engine.Preview{End: engine.Never, Limit: engine.Never}
	maps.DeleteFunc(t.changed, func(end int64, _ bool) bool { return end <= fired })
	for end := range t.changed {
		p.End = min(p.End, end)
	}
	if t.spec.Length > t.spec.Slide {
		p.Limit = t.due(fired)
	}
	return p
}

func (t *timeline) stored(site *engine.Site, layout checkpoint.Layout, restore func(checkpoint.Frame) error) *engine.Stored {
	layout.Window, layout.EventTime = t.spec.String(), t.out.clock == windowClock
	stored := &engine.Stored{Site: site, Layout: layout, Restore: restore, Due: t.due}
	if t.spec.Early {
		stored.Preview = t.nextPreview
	}
	return stored
}
