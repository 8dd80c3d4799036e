package engine

import (
	"context"
	"errors"
	"math"
)

// An agenda is what event-time windows are owed, in one shard or in all.
type agenda struct {
	// Due is the end of the first window that has records.
	Due int64
	// Previews are by the index of their operator's state.
	Previews map[int]Preview
	// Crowded says that much is waiting for the watermark.
	Crowded bool
}

// A Preview is the first window of an operator that is owed an early update.
type Preview struct {
	End int64
	// Limit is the last window that can be shown yet.
	Limit int64
}

func (r *run) agenda() agenda {
	last, held := r.schedule.last, 0
	a := agenda{Due: r.graph.due(last.Fired, true), Previews: map[int]Preview{}}
	for i, stored := range r.graph.Stored {
		if stored.Held != nil {
			held += stored.Held()
		}
		if stored.Preview != nil && last.Closes {
			a.Previews[i] = stored.Preview(last.Fired)
		}
	}
	a.Crowded = held > r.Budget/4
	return a
}

func mergeAgendas(all []agenda) agenda {
	a := all[0]
	for _, other := range all[1:] {
		a.Due, a.Crowded = min(a.Due, other.Due), a.Crowded || other.Crowded
		for i, p := range other.Previews {
			a.Previews[i] = Preview{min(a.Previews[i].End, p.End), min(a.Previews[i].Limit, p.Limit)}
		}
	}
	return a
}

// next returns the first window that is complete, or else the first that is owed
// a preview, with its operator's name.
func (a agenda) next(stored []*Stored, watermark int64) (end int64, preview string) {
	if a.Due != Never && a.Due <= watermark {
		return a.Due, ""
	}
	for i := range stored {
		if p, early := a.Previews[i]; early && p.End != Never && p.End <= p.Limit {
			return p.End, stored[i].Name
		}
	}
	return Never, ""
}

// closeWindows makes a batch, with no input, of each event-time window that is
// complete, earliest first. At a tick it then previews those that ask for it.
func (r *run) closeWindows(ctx context.Context, flush bool, report *Report) error {
	watermark := r.schedule.last.Watermark
	if flush {
		watermark = math.MaxInt64
	}
	for r.hasEventTime() {
		if errors.Is(context.Cause(r.overdue), errStopped) && r.checkpoint != nil { // the next run closes the rest
			return errStopped
		}
		own := r.agenda()
		all, err := r.poll(ctx, agendaSlot, agendaCodec, own, own)
		if err != nil {
			return err
		}
		a := mergeAgendas(all)
		end, preview := a.next(r.graph.Stored, watermark)
		if end == Never {
			r.intake.crowded.Store(a.Crowded)
			break
		}
		if err := r.windowBatch(ctx, end, preview, report); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) windowBatch(ctx context.Context, end int64, preview string, report *Report) error {
	if preview == "" {
		r.schedule.last.Fired = end
	}
	intent := r.schedule.next(r.schedule.last.Time, r.schedule.last.Closes)
	intent.Window, intent.Preview = end, preview
	report.Windows++
	return r.step(ctx, r.intake.spare(), intent, false, report)
}
