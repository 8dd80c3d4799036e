package engine

import "slices"

// A run that resumes has a backlog: the input that came while the job was down.
// Deadlines on batch time wait until it has been read, or keys would seem silent
// only because the job was not listening.

// expectBacklog is called before the sources start.
func (in *intake) expectBacklog() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.resuming = true
	for _, inlet := range in.inlets {
		inlet.fronts.starting = len(inlet.positions) > 0
	}
}

// inBacklog reports whether some of the backlog is still to be read. It needs the lock.
func (in *intake) inBacklog() bool {
	in.resuming = in.resuming && slices.ContainsFunc(in.inlets, func(inlet *Inlet) bool { return inlet.fronts.inBacklog() })
	return in.resuming
}

// The backlog stops at the ends that the source first gave, so a job that never
// catches up still gets through it.
func (f *fronts) inBacklog() bool {
	if f.ended || f.starting || f.awaited {
		return !f.ended
	}
	for _, front := range f.partitions {
		if !front.Finished && front.Position < min(front.FirstEnd, front.End) {
			return true
		}
	}
	return false
}

// holdsDeadlines gives way once memory is short, since TTLs are what frees it.
func (r *run) holdsDeadlines(round *round) bool {
	return round.backlog && r.gauge.lastLive()-r.workingMemory() < r.gauge.limit/2
}
