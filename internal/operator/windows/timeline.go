// Package windows has the tumbling and sliding windows, on batch time and on event
// time. Time is cut into panes, the longest spans that no window's edge cuts. Each
// record goes into one pane, and a window is made of several.
package windows

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/window"
)

// A timeline follows which panes of a window have anything in them.
type timeline struct {
	graph   *flow.Graph
	grid    grid.Panes
	in, out flow.Timing
	panes   []int64 // their ends, oldest first
	expired int64   // the latest time that no window still to come holds
	// changed has the windows that are owed an early update.
	changed map[int64]bool
}

func newTimeline(in *flow.Node, site *worker.Site, spec window.Spec) *timeline {
	g, period := in.Graph, in.Timing.Period
	in.CheckTimes(site)
	in.CheckFinal(site)
	if in.Timed {
		period = time.Millisecond
	} else if spec.Early {
		g.Refusef(site, "early updates need each record's time; put EventTime before it, and no other window")
	}
	windows := grid.Windows{Spec: spec}
	if err := windows.Check(period); err != nil {
		g.Refuse(site, err)
		windows.Spec = window.Tumbling(period) // This lets later operators be checked.
	}
	t := &timeline{graph: g, grid: windows.Panes(), in: in.Timing, out: flow.Timing{Period: windows.Slide, Length: windows.Length}}
	if in.Timing.Domain != flow.BatchTime {
		t.out.Domain = flow.WindowTime
	}
	if spec.Early {
		t.out.Updates, t.changed = site.Name, map[int64]bool{}
	}
	return t
}

// addState adds a window's state to the graph, with what the timeline knows of it.
func (t *timeline) addState(state *engine.State) {
	state.Layout.Window = checkpoint.Window{Length: t.grid.Length, Slide: t.grid.Slide}
	state.Layout.EventTime = t.out.Domain == flow.WindowTime
	state.Due = t.due
	if t.grid.Early {
		state.NextUpdate = t.nextUpdate
	}
	open := state.Open
	state.Open = func(ctx context.Context) error { return cmp.Or(open(ctx), t.noteStored(ctx, state.Tree)) }
	t.graph.AddState(state)
}

// noteStored notes the panes that a run starts with.
func (t *timeline) noteStored(ctx context.Context, tree *lsm.Tree) error {
	view := tree.View()
	defer view.Release()
	panes, err := view.Tags(ctx)
	t.note(panes...)
	return err
}

// paneOf returns the pane to which a step's input belongs, and whether any window
// holds that pane.
func (t *timeline) paneOf(step *engine.Step) (end int64, held bool) {
	return t.grid.OfTick(t.in.Time(step))
}

// note records that panes have something in them. It takes them in order, since
// adding one before the newest moves the rest.
func (t *timeline) note(panes ...int64) {
	slices.Sort(panes)
	for _, pane := range panes {
		if i, found := slices.BinarySearch(t.panes, pane); !found {
			t.panes = slices.Insert(t.panes, i, pane)
		}
		if t.changed != nil {
			t.changed[t.grid.After(pane-1)] = true
		}
	}
}

// between returns the panes that end after one time, and by another.
func (t *timeline) between(start, end int64) []int64 {
	from, _ := slices.BinarySearch(t.panes, start+1)
	until, _ := slices.BinarySearch(t.panes, end+1)
	return t.panes[min(from, until):until]
}

// window returns the panes of the window that a step emits.
func (t *timeline) window(step *engine.Step) []int64 {
	end := t.out.Time(step)
	return t.between(end-int64(t.grid.Length), end)
}

// slide is called once a window has been emitted. Unless that was an early update, it
// forgets the panes that no later window holds.
func (t *timeline) slide(step *engine.Step) {
	delete(t.changed, step.WindowEnd)
	if step.Kind == engine.WindowUpdate {
		return
	}
	t.expired = t.grid.Expired(t.out.Time(step))
	n, _ := slices.BinarySearch(t.panes, t.expired+1)
	t.panes = t.panes[n:]
}

func (t *timeline) due(after int64) int64 {
	if len(t.panes) == 0 {
		return engine.Never
	}
	return t.grid.After(max(after, t.panes[0]-1))
}

// nextUpdate returns the first incomplete window that has changed since its last
// update. Of windows that overlap, only the next to complete can have one.
func (t *timeline) nextUpdate(fired int64) engine.PendingUpdate {
	p := engine.PendingUpdate{End: engine.Never, Limit: engine.Never}
	maps.DeleteFunc(t.changed, func(end int64, _ bool) bool { return end <= fired })
	for end := range t.changed {
		p.End = min(p.End, end)
	}
	if t.grid.Length > t.grid.Slide {
		p.Limit = t.due(fired)
	}
	return p
}
