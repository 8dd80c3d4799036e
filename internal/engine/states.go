package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/memory"
)

// states loads the operators' state, knows its size, and stops the run once it no
// longer fits in memory.
type states struct {
	all      []*State
	sizes    map[string]Size // by name
	observer Observer
	gauge    *memory.Gauge
	// otherMemory estimates the part of the heap that is not state.
	otherMemory func() int
}

// A Size is how much an operator stores.
type Size struct{ Keys, Bytes int }

// These are how many times the limit a run may use. A restore also holds a
// segment, whose keys may since have been deleted.
const (
	betweenBatches = 1
	whileRestoring = 3
)

func newStates(all []*State, config Config, otherMemory func() int) *states {
	return &states{all, map[string]Size{}, config.Observer, memory.NewGauge(config.StateLimit, config.Budget), otherMemory}
}

func (s *states) load(ctx context.Context, c *checkpoint.Checkpoint, manifest *checkpoint.Manifest) error {
	s.measure(c)
	if manifest.Last.ID > 0 {
		s.gauge.Relax()
	}
	if err := s.checkMemory(whileRestoring, s.leastToRestore(manifest)); err != nil {
		return err
	}
	loaded, total := 0, 0
	for _, state := range s.all {
		size := s.sizes[state.Name]
		total += size.Bytes
		if state.Expect != nil {
			state.Expect(min(size.Keys, size.Bytes))
		}
	}
	for _, state := range s.all {
		err := c.Read(ctx, state.Name, func(frame checkpoint.Frame) error {
			loaded += len(frame.Data)
			defer s.observer.Restored(loaded, total)
			return cmp.Or(state.Restore(frame), s.checkMemory(whileRestoring, 0))
		})
		if err != nil {
			return fmt.Errorf("restoring %v: %w", state.Site, err)
		}
		if state.Restored != nil {
			state.Restored()
		}
	}
	// Without this, each restart of a job that is over the limit would add a batch to it.
	return s.checkMemory(betweenBatches, 0)
}

// leastToRestore returns what a restore allocates before it has read a frame: the
// tables, and a segment.
func (s *states) leastToRestore(manifest *checkpoint.Manifest) int {
	const tableEntry = 32
	tables, segment := 0, 0
	for _, state := range s.all {
		log := manifest.Entries[state.Name].Log
		if state.Expect != nil {
			tables += tableEntry * min(log.Keys, log.Bytes())
		}
		for _, s := range log.Segments {
			segment = max(segment, s.Bytes)
		}
	}
	return tables + segment
}

// measure takes each operator's size from the checkpoint.
func (s *states) measure(c *checkpoint.Checkpoint) {
	for _, state := range s.all {
		log := c.Log(state.Name)
		s.sizes[state.Name] = Size{log.Keys, log.Bytes()}
	}
}

func (s *states) halfFull() bool { return s.gauge.HalfFull(s.otherMemory()) }

// checkMemory returns an error if the state, with some more bytes, would take over a
// multiple of its limit.
func (s *states) checkMemory(multiple, more int) error {
	if len(s.all) == 0 {
		return nil
	}
	err := s.gauge.Check(multiple, func() int { return more - s.otherMemory() })
	if err == nil {
		return nil
	}
	largest := s.largest()
	return fmt.Errorf("%w, and most is in %v, which holds %d keys or records; "+
		"give it a TTL or a shorter window, give the process more memory, or raise Config.StateLimit",
		err, largest.Owner(), s.sizes[largest.Name].Keys)
}

func (s *states) largest() *State {
	const keyCost = 40 // beside its bytes
	weight := func(state *State) int { return s.sizes[state.Name].Bytes + keyCost*s.sizes[state.Name].Keys }
	return slices.MaxFunc(s.all, func(a, b *State) int { return weight(a) - weight(b) })
}
