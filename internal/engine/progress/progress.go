// Package progress follows how far each partition of a source has been read and
// committed, and where it ends. Lag, idleness and backlogs are judged from that.
package progress

import (
	"maps"
	"sync"

	"github.com/weirstream/weir/internal/checkpoint"
)

// These stand for the end of a partition that will have no more in this run, and
// of one that no longer exists.
const (
	Finished = -1
	Gone     = -2
)

// Offsets say how far one partition has come.
type Offsets struct {
	Committed, Position, End int64
	// Reports counts the times that the source has given End, and FirstEnd is the first.
	Reports  int
	FirstEnd int64
	// Finished says that the partition will have no more in this run. Awaited says
	// that the source will give End, but has not yet been able to.
	Finished, Awaited bool
}

// Lag returns how much is known to be waiting.
func (o Offsets) Lag() int64 { return max(o.End-o.Position, 0) }

// A Source has the offsets of one source's partitions. Input that has no position
// counts as a partition with the empty name. It is safe for concurrent use.
type Source struct {
	shared bool // with other shards, which may read all of its partitions

	mu         sync.Mutex
	partitions map[string]Offsets
	read       int64 // how many offsets this run has passed
	// starting says that the source has positions, and has yet to ask for them.
	starting bool
	// awaited says that it has promised ends, and reported that it has given some.
	awaited, reported bool
	ended             bool
}

// NewSource returns the progress of a source that has read nothing. Shared says
// that other shards read it too.
func NewSource(shared bool) *Source {
	return &Source{shared: shared, partitions: map[string]Offsets{}}
}

// Start gives positions to those partitions that have none.
func (s *Source) Start(positions map[string]checkpoint.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for partition, at := range positions {
		if _, known := s.partitions[partition]; !known {
			s.partitions[partition] = Offsets{Committed: at.Offset, Position: at.Offset}
		}
	}
}

// SetStarting says whether the source has yet to ask for its positions. It counts
// as having a backlog until it does, or until it emits.
func (s *Source) SetStarting(starting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.starting = starting
}

// Read notes that a range has been handed to the job.
func (s *Source) Read(r checkpoint.Range) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read += r.Until.Offset - r.From.Offset
	s.starting = false
	offsets := s.partitions[r.Partition]
	offsets.Position = r.Until.Offset
	s.partitions[r.Partition] = offsets
	if r.Forget {
		delete(s.partitions, r.Partition)
	}
}

// Commit notes that a batch's ranges are in the checkpoint.
func (s *Source) Commit(ranges []checkpoint.Range) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range ranges {
		if offsets, known := s.partitions[r.Partition]; known && !r.Forget {
			offsets.Committed = r.Until.Offset
			s.partitions[r.Partition] = offsets
		}
	}
}

// Ends notes where partitions end, as the source has just seen. A nil map is a
// promise to say so later.
func (s *Source) Ends(ends map[string]int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaited, s.reported = ends == nil, ends != nil
	for partition, end := range ends {
		offsets := s.partitions[partition]
		if offsets.Reports == 0 {
			offsets.FirstEnd = end
		}
		offsets.Reports++
		offsets.Finished = end == Finished
		if !offsets.Finished {
			offsets.End = end
		}
		s.partitions[partition] = offsets
		if end == Gone {
			delete(s.partitions, partition)
		}
	}
}

// End notes that the source has reached the end of its input.
func (s *Source) End() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
}

// Ended reports whether it has.
func (s *Source) Ended() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

// Totals returns how many offsets this run has read, and how many are waiting.
func (s *Source) Totals() (read, lag int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, offsets := range s.partitions {
		lag += offsets.Lag()
	}
	return s.read, lag
}

// Snapshot returns the offsets by partition. A source that has shown no partition
// gets one with the empty name, so that event time waits for it, unless it has
// said that other shards have them all.
func (s *Source) Snapshot() map[string]Offsets {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := maps.Clone(s.partitions)
	if allElsewhere := s.shared && s.reported; len(all) == 0 && !allElsewhere {
		all[""] = Offsets{}
	}
	for partition, offsets := range all {
		offsets.Finished, offsets.Awaited = offsets.Finished || s.ended, s.awaited
		all[partition] = offsets
	}
	return all
}

// HasBacklog reports whether some of the input that was waiting when the run
// began is still unread. That stops at the ends that the source first gave, so even
// a job that never catches up gets through it.
func (s *Source) HasBacklog() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.starting || s.awaited {
		return !s.ended
	}
	for _, offsets := range s.partitions {
		if !offsets.Finished && offsets.Position < min(offsets.FirstEnd, offsets.End) {
			return true
		}
	}
	return false
}
