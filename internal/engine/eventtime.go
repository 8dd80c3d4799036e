package engine

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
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

// advanceTime moves the watermark, and says once if it has come to a stand.
func (r *run) advanceTime(v verdict) {
	var stalled bool
	r.intake.track(func(t *watermark.Tracker) {
		t.Advance(v.Time)
		t.Elsewhere, r.schedule.last.Watermark, stalled = v.reached, t.Watermark, t.Stalled()
	})
	if stalled && !r.toldStalled && !r.drained && r.checkpoint != nil {
		r.toldStalled = true
		r.Log.Info("every partition is idle, so open windows and timers wait for more records; Waiting.FollowClock lets time go on")
	}
}

// saveMarks stores each partition's time under the name of its clock.
func (r *run) saveMarks(step *Step) {
	if step.Window != 0 || step.CatchUp {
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
				if r.Shard.OwnsPartition(partition.Name) {
					t.Restore(watermark.Key{Clock: i, Partition: partition}, at.Offset)
				}
			}
		}
	})
}
