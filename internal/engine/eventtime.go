package engine

import (
	"context"
	"math"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/watermark"
)

// futureTolerance is how far ahead of the clock a record's time may be. A round
// takes input for only as long again after its tick, so its horizon stays ahead.
const futureTolerance = 30 * time.Minute

func (r *run) hasEventTime() bool { return len(r.graph.Clocks) > 0 }

// openRound lets the next round fill, now that its watermark is known.
func (r *run) openRound() {
	if r.hasEventTime() {
		expires := r.Clock.Now().Round(0).Add(r.Interval + futureTolerance)
		r.intake.open(checkpoint.Bounds{Floor: r.schedule.last.Watermark, Horizon: expires.Add(futureTolerance).UnixNano()}, expires)
	}
}

// settleTime gives a sealed round's batch its watermark, and opens the next.
func (r *run) settleTime(round *round, intent *checkpoint.Intent, flush bool) {
	if !r.hasEventTime() {
		return
	}
	r.intake.track(func(t *watermark.Tracker) {
		intent.Bounds, intent.Newest = round.bounds, t.Observe(round.seen)
		if t.Advance(round.seal); flush {
			t.Watermark = max(t.Watermark, t.Newest+1)
		}
		intent.Stamp.Watermark = t.Watermark
	})
	r.schedule.last = intent.Stamp
	r.openRound()
}

// closeWindows makes a batch, with no input, of each event-time window that is
// complete, earliest first. At a tick it then previews those that ask for it.
func (r *run) closeWindows(ctx context.Context, flush bool, report *Report) error {
	until := r.schedule.last.Watermark
	if flush {
		until = math.MaxInt64
	}
	for {
		end, ok := r.graph.due(r.schedule.last.Fired, true)
		if !ok || end > until {
			break
		}
		r.schedule.last.Fired = end
		if err := r.windowBatch(ctx, end, "", report); err != nil {
			return err
		}
	}
	held := 0
	for _, stored := range r.graph.Stored {
		if stored.Held != nil {
			held += stored.Held()
		}
	}
	r.intake.crowded.Store(held > r.Budget/4)
	return r.preview(ctx, report)
}

func (r *run) preview(ctx context.Context, report *Report) error {
	for _, stored := range r.graph.Stored {
		if stored.Previews == nil || !r.schedule.last.Closes {
			continue
		}
		for _, end := range stored.Previews(r.schedule.last.Fired) {
			if err := r.windowBatch(ctx, end, stored.Name, report); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) windowBatch(ctx context.Context, end int64, preview string, report *Report) error {
	intent := r.schedule.next(r.schedule.last.Time, r.schedule.last.Closes)
	intent.Window, intent.Preview = end, preview
	report.Windows++
	return r.step(ctx, r.intake.spare(), intent, false, report)
}

// saveMarks stores each partition's time under the name of its clock.
func (r *run) saveMarks(step *Step) {
	if step.Window != 0 {
		return
	}
	for _, clock := range r.graph.Clocks {
		step.changes[clock.Name] = checkpoint.Change{Positions: map[string]checkpoint.Position{}}
	}
	r.intake.track(func(t *watermark.Tracker) {
		t.Marks(func(key watermark.Key, mark int64) {
			step.changes[r.graph.Clocks[key.Clock].Name].Positions[key.Source+"/"+key.Name] = checkpoint.Position{Offset: mark, Mark: key.Source}
		})
	})
}

func (r *run) loadMarks(manifest *checkpoint.Manifest) {
	r.intake.track(func(t *watermark.Tracker) {
		t.Watermark = manifest.Last.Watermark
		for i, clock := range r.graph.Clocks {
			for name, at := range manifest.Entries[clock.Name].Positions {
				partition := watermark.Partition{Source: at.Mark, Name: name[min(len(at.Mark)+1, len(name)):]}
				t.Restore(watermark.Key{Clock: i, Partition: partition}, at.Offset)
			}
		}
	})
}
