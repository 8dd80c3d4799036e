package engine

import (
	"maps"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// These stand for the end of a partition that will have no more in this run, and
// of one that no longer exists.
const (
	Finished = -1
	Gone     = -2
)

// fronts are how far each of a source's partitions has been read. They belong to
// the intake's lock.
type fronts struct {
	partitions     map[string]watermark.Front
	ended, awaited bool
	// starting says that the source has positions, and has yet to ask for them.
	starting bool
	// elsewhere says that a shard has been told of its partitions, and may have none.
	elsewhere bool
	read      int64 // the offsets that this run has passed
}

func (f *fronts) start(positions map[string]checkpoint.Position) {
	for partition, at := range positions {
		if _, known := f.partitions[partition]; !known {
			f.partitions[partition] = watermark.Front{Committed: at.Offset, Position: at.Offset}
		}
	}
}

func (f *fronts) pass(r checkpoint.Range) {
	front := f.partitions[r.Partition]
	front.Position, f.read, f.starting = r.Until.Offset, f.read+r.Until.Offset-r.From.Offset, false
	if f.partitions[r.Partition] = front; r.Forget {
		delete(f.partitions, r.Partition)
	}
}

func (f *fronts) commit(input checkpoint.Input) {
	for _, r := range input.Ranges {
		if front, known := f.partitions[r.Partition]; known && !r.Forget {
			front.Committed = r.Until.Offset
			f.partitions[r.Partition] = front
		}
	}
}

// snapshot gives a source that has shown no partition one, to wait for.
func (f *fronts) snapshot() map[string]watermark.Front {
	all := maps.Clone(f.partitions)
	if len(all) == 0 && !f.elsewhere {
		all[""] = watermark.Front{}
	}
	for partition, front := range all {
		front.Finished, front.Awaited = front.Finished || f.ended, f.awaited
		all[partition] = front
	}
	return all
}

func (in *Inlet) changeFronts(change func(*fronts)) {
	in.intake.mu.Lock()
	defer in.intake.mu.Unlock()
	change(&in.fronts)
}

// Ends notes where partitions end, as the source has just seen.
func (in *Inlet) Ends(ends map[string]int64) {
	in.changeFronts(func(f *fronts) {
		f.awaited, f.elsewhere = ends == nil, ends != nil && !in.Shard.Alone()
		for partition, end := range ends {
			front := f.partitions[partition]
			if front.Reports == 0 {
				front.FirstEnd = end
			}
			if front.Reports, front.Finished = front.Reports+1, end == Finished; !front.Finished {
				front.End = end
			}
			if f.partitions[partition] = front; end == Gone {
				delete(f.partitions, partition)
			}
		}
	})
}

// Ahead returns the partitions that the source should leave alone for now.
func (in *Inlet) Ahead() (ahead map[string]bool) {
	if in.intake.crowded.Load() {
		in.intake.track(func(t *watermark.Tracker) { ahead = t.Ahead(in.Name) })
	}
	return ahead
}

func (in *intake) track(use func(*watermark.Tracker)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	use(in.tracker)
}

// noteTimes takes in what the clocks saw in a task. It needs the lock.
func (in *intake) noteTimes(t task, lane *Lane) {
	for clock, seen := range lane.Seen {
		if seen.Count > 0 {
			key := watermark.Key{Clock: clock, Partition: watermark.Partition{Source: t.source.Name, Name: t.Range.Partition}}
			seen.Block = t.order.Seq
			t.round.seen[key] = t.round.seen[key].Merge(seen)
			in.tracker.Reach(key, t.round.seen[key])
		}
	}
}

// sealFronts notes in a round how far its input reaches. It needs the lock.
func (in *intake) sealFronts(r *round) {
	r.seal = watermark.Seal{Now: in.clock.Now(), Fronts: map[string]map[string]watermark.Front{}, Full: r.full || r.expired}
	for _, inlet := range in.inlets {
		r.seal.Fronts[inlet.Name] = inlet.fronts.snapshot()
	}
}
