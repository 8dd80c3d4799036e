package engine

import "github.com/weirstream/weir/internal/checkpoint"

// PendingWindows says which event-time windows have something to emit, in one
// process or in all. Shards send it to each other, so its stored names are part of
// the format.
type PendingWindows struct {
	// Due is the end of the first window that has records.
	Due int64
	// Updates are by the index of their operator's state.
	Updates map[int]PendingUpdate `cbor:"Previews"`
	// Crowded says that much is waiting for the watermark.
	Crowded bool
}

// A PendingUpdate is the first window of an operator that is owed an early update.
type PendingUpdate struct {
	End int64
	// Limit is the last window that can have an update yet.
	Limit int64
}

func (g *Graph) pendingWindows(last checkpoint.Stamp, budget int) PendingWindows {
	p, waiting := PendingWindows{Due: g.nextWindowDue(last), Updates: map[int]PendingUpdate{}}, 0
	for i, state := range g.States {
		if state.BytesWaiting != nil {
			waiting += state.BytesWaiting()
		}
		if state.NextUpdate != nil && last.Closes {
			p.Updates[i] = state.NextUpdate(last.Fired)
		}
	}
	p.Crowded = waiting > budget/4
	return p
}

// Merge adds what is pending in another shard.
func (p *PendingWindows) Merge(other PendingWindows) {
	p.Due, p.Crowded = min(p.Due, other.Due), p.Crowded || other.Crowded
	for i, update := range other.Updates {
		p.Updates[i] = PendingUpdate{min(p.Updates[i].End, update.End), min(p.Updates[i].Limit, update.Limit)}
	}
}

// next returns the end of the first window that is complete, as all are in a flush.
// Failing that, it returns the first that is owed an early update, with the name
// of its operator, or else Never.
func (p *PendingWindows) next(states []*State, watermark int64, flush bool) (end int64, updating string) {
	if p.Due != Never && (flush || p.Due <= watermark) {
		return p.Due, ""
	}
	for i, state := range states {
		if update, ok := p.Updates[i]; ok && update.End != Never && update.End <= update.Limit {
			return update.End, state.Name
		}
	}
	return Never, ""
}
