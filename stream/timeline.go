package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/window"
)

// A timeline follows which panes of a window have anything in them.
type timeline struct {
	spec    window.Spec
	out     cadence
	panes   []int64 // their ends, oldest first
	expired int64
}

func newTimeline(job *Job, site *engine.Site, in cadence, spec window.Spec) timeline {
	if err := spec.Check(in.period); err != nil {
		job.report(site, err)
		spec = window.Tumbling(in.period) // so that later operators can be checked
	}
	return timeline{spec: spec, out: cadence{period: spec.Slide, length: spec.Length}}
}

// pane returns the pane to which a step's input belongs, and whether any window
// holds that pane.
func (t *timeline) pane(step *engine.Step) (end int64, held bool) {
	end = t.spec.Pane(step.Stamp.Time)
	return end, end > t.spec.Expired(end)
}

func (t *timeline) note(pane int64) {
	if len(t.panes) == 0 || t.panes[len(t.panes)-1] != pane {
		t.panes = append(t.panes, pane)
	}
}

// slide forgets the panes that no window after the step's holds.
func (t *timeline) slide(step *engine.Step) {
	t.expired = t.spec.Expired(t.out.time(step) + 1)
	for len(t.panes) > 0 && t.panes[0] <= t.expired {
		t.panes = t.panes[1:]
	}
}

func (t *timeline) due(after int64) (int64, bool) {
	if len(t.panes) == 0 {
		return 0, false
	}
	return t.spec.End(max(after+1, t.panes[0])), true
}

func (t *timeline) stored(site *engine.Site, layout checkpoint.Layout, restore func(checkpoint.Frame) error) *engine.Stored {
	layout.Window = t.spec.String()
	return &engine.Stored{Site: site, Layout: layout, Restore: restore, Due: t.due}
}
