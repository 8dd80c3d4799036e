package flow

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
)

// FarFuture bounds event times and deadlines, so that rounding them up cannot overflow.
const FarFuture = 1 << 62

// A Timing says which batches a stream has records in.
type Timing struct {
	Domain Domain
	Period time.Duration
	// Length is that of the window that the stream comes from, if it does.
	Length time.Duration
	// Updates names that window if it gives early updates.
	Updates string
}

// A Domain is the kind of time that a stream follows.
type Domain int

// The domains.
const (
	BatchTime  Domain = iota
	RecordTime        // event time before any window, where records pass as they arrive
	WindowTime        // event time after a window, where each window has a batch of its own
)

// Windowed reports whether the stream comes from a window.
func (t Timing) Windowed() bool { return t.Length != 0 }

// Fires reports whether the stream takes part in a batch. A window on batch time
// waits for the batch that closes its last tick.
func (t Timing) Fires(step *engine.Step) bool {
	switch kind := step.Kind; {
	case kind.IsWindow():
		return t.Domain == WindowTime && step.WindowEnd%int64(t.Period) == 0 && (kind == engine.Window || step.Updating == t.Updates)
	case t.Domain == WindowTime:
		return false
	default:
		return !t.Windowed() || kind.Flushes() || !t.IsEarly(step)
	}
}

// Time returns the time of the stream's next batch. That is the step's own if the
// stream fires and is not being flushed.
func (t Timing) Time(step *engine.Step) int64 {
	switch {
	case t.Domain == WindowTime:
		return step.WindowEnd
	case t.Windowed():
		return grid.Ceil(step.Tick, t.Period)
	}
	return step.Tick
}

// IsEarly reports whether a batch of the stream comes before its time.
func (t Timing) IsEarly(step *engine.Step) bool {
	if t.Domain == WindowTime {
		return step.Kind == engine.WindowUpdate
	}
	return !step.Kind.ClosesTick() || t.Time(step) != step.Tick
}

// Passed returns the time up to which the stream has had all its records, once
// it has had the step's. It is zero if the step does not move that.
func (t Timing) Passed(step *engine.Step) int64 {
	switch kind := step.Kind; {
	case t.Domain == RecordTime:
		return step.Watermark - 1
	case t.Domain == WindowTime, kind == engine.Tick, kind == engine.FlushTick, kind == engine.MissedTick && t.Windowed():
		return t.Time(step)
	}
	return 0
}

// Meet returns the timing of an operator that takes both n and other, and reports
// streams that cannot meet.
func (n *Node) Meet(site *worker.Site, other *Node) Timing {
	g, a, b := n.Graph, n.Timing, other.Timing
	switch {
	case other.Graph != g:
		g.Refusef(site, "the streams belong to different jobs; read both from one")
	case a.Domain != b.Domain && (a.Windowed() || b.Windowed()):
		g.Refusef(site, "the streams follow different clocks; put both in windows of event time, or neither")
	case a.Period != b.Period:
		g.Refusef(site, "one stream emits every %v and the other every %v; give them windows with the same slide", a.Period, b.Period)
	case a.Updates != b.Updates:
		g.Refusef(site, "one stream has early updates that the other lacks; unite or join them first, or go without")
	case a.Windowed() != b.Windowed():
		// An early batch would have one side's records and not the other's.
		g.Plan.WholeTicks = true
	}
	return Timing{Domain: max(a.Domain, b.Domain), Period: a.Period, Length: max(a.Length, b.Length), Updates: a.Updates}
}

// CheckFinal is for an operator that adds up what it is given. It reports a node
// with early updates, which that would count again and again.
func (n *Node) CheckFinal(site *worker.Site) {
	if n.Timing.Updates != "" {
		n.Graph.Refuse(site, errEarlyUpdates(n.Timing.Updates))
	}
}

func errEarlyUpdates(window string) error {
	return fmt.Errorf("it would take each early update of %q for new records; give it a window of its own, without them", window)
}

// CheckTimes reports a node that is on event time and has lost its records' times.
func (n *Node) CheckTimes(site *worker.Site) {
	if n.Timing.Domain == RecordTime && !n.Timed {
		n.Graph.Refusef(site, "its records have lost their event times, in an operator that gathers a batch or in a union with a stream that has none; "+
			"put that after this one")
	}
}

// NeedTimes reports a node whose records have no event times.
func (n *Node) NeedTimes(site *worker.Site) {
	n.CheckTimes(site)
	if n.Timing.Domain != RecordTime {
		n.Graph.Refusef(site, "it needs each record's time; put EventTime before it, and no window")
	}
}
