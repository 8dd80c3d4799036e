package stream

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/window"
)

// A cadence says which batches a stream has records in.
type cadence struct {
	period time.Duration
	// length is that of the window that the stream comes from, if it does.
	length time.Duration
}

func (c cadence) windowed() bool { return c.length != 0 }

// fires reports whether the stream takes part in a batch. Windows wait for the
// batch that closes their last tick.
func (c cadence) fires(step *engine.Step) bool {
	return !c.windowed() || step.Flush || step.Stamp.Closes && c.time(step) == step.Stamp.Time
}

// time returns the time of the stream's next batch: the step's own, if the
// stream fires and is not being flushed.
func (c cadence) time(step *engine.Step) int64 {
	if !c.windowed() {
		return step.Stamp.Time
	}
	return window.Ceil(step.Stamp.Time, c.period)
}

// meet returns the cadence of an operator that takes other as well as a stream
// of this job with cadence c.
func meet[T any](job *Job, site *engine.Site, c cadence, other *node[T]) cadence {
	switch {
	case other.job != job:
		job.report(site, errors.New("the streams belong to different jobs; read both from one"))
	case other.cadence.period != c.period:
		job.report(site, fmt.Errorf("one stream emits every %v and the other every %v; give them windows with the same slide", c.period, other.cadence.period))
	case other.cadence.windowed() != c.windowed():
		// An early batch would have one side's records and not the other's.
		job.graph.WholeTicks = true
	}
	return cadence{period: c.period, length: max(c.length, other.cadence.length)}
}
