package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/engine"
)

// A cadence says which batches a stream has records in.
type cadence struct {
	clock  clock
	period time.Duration
	// length is that of the window that the stream comes from, if it does.
	length time.Duration
	// early names that window if it gives early updates.
	early string
}

// A clock is what a stream's time follows.
type clock int

const (
	batchClock  clock = iota
	recordClock       // event time, before any window: records pass as they arrive
	windowClock       // event time, after one: each window has a batch of its own
)

func (c cadence) windowed() bool { return c.length != 0 }

// fires reports whether the stream takes part in a batch. Windows wait for the
// batch that closes their last tick, or for their own.
func (c cadence) fires(step *engine.Step) bool {
	if c.clock == windowClock {
		return step.Window != 0 && step.Window%int64(c.period) == 0 && (step.Preview == "" || step.Preview == c.early)
	}
	return step.Window == 0 && (!c.windowed() || step.Flush || step.Stamp.Closes && c.time(step) == step.Stamp.Time)
}

// time returns the time of the stream's next batch: the step's own, if the
// stream fires and is not being flushed.
func (c cadence) time(step *engine.Step) int64 {
	switch {
	case c.clock == windowClock:
		return step.Window
	case c.windowed():
		return grid.Ceil(step.Stamp.Time, c.period)
	}
	return step.Stamp.Time
}

// isEarly reports whether a batch of the stream comes before its time.
func (c cadence) isEarly(step *engine.Step) bool {
	if c.clock == windowClock {
		return step.Preview != ""
	}
	return !step.Stamp.Closes || c.time(step) != step.Stamp.Time
}

// passed returns the time up to which the stream has had all its records, once
// it has had the step's. It is zero if the step does not move that.
func (c cadence) passed(step *engine.Step) int64 {
	switch {
	case c.clock == recordClock:
		return step.Stamp.Watermark - 1
	case c.clock == batchClock && (!step.Stamp.Closes || step.Backlog || step.CatchUp && !c.windowed()):
		return 0
	}
	return c.time(step)
}

// checkFinal reports an operator that would count early updates again and again.
func (c cadence) checkFinal(job *Job, site *engine.Site) {
	if c.early != "" {
		job.report(site, errEarlyUpdates(c.early))
	}
}

// meet returns the cadence of an operator that takes other as well as a stream
// of this job with cadence c.
func meet[T any](job *Job, site *engine.Site, c cadence, other *node[T]) cadence {
	o := other.cadence
	switch {
	case other.job != job:
		job.report(site, errors.New("the streams belong to different jobs; read both from one"))
	case o.clock != c.clock && (o.windowed() || c.windowed()):
		job.report(site, errors.New("the streams follow different clocks; put both in windows of event time, or neither"))
	case o.period != c.period:
		job.report(site, fmt.Errorf("one stream emits every %v and the other every %v; give them windows with the same slide", c.period, o.period))
	case o.early != c.early:
		job.report(site, errors.New("one stream has early updates that the other lacks; unite or join them first, or go without"))
	case o.windowed() != c.windowed():
		// An early batch would have one side's records and not the other's.
		job.graph.WholeTicks = true
	}
	return cadence{clock: max(c.clock, o.clock), period: c.period, length: max(c.length, o.length), early: c.early}
}
