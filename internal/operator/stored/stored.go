// Package stored is how operators keep state that may not fit in memory. Each has all of its state
// in a tree of rows, to which every batch adds what it changed, and holds in memory either all of
// that or a part. While it holds all, it reads nothing.
package stored

import (
	"context"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/shard"
)

// A State is the part of an operator's state that does not depend on its kind.
type State struct {
	engine.State
	Graph *flow.Graph

	evicted bool      // in this run
	writers []*Writer // by worker
	lookups []lsm.Lookup
}

// New returns the state of an operator, which must set Memory and Evict, and add it to the graph.
// Open is called once the tree is there, and may be nil.
func New(g *flow.Graph, site *worker.Site, layout checkpoint.Layout, open func(context.Context) error) *State {
	s := &State{State: engine.State{Site: site, Layout: layout}, Graph: g, lookups: make([]lsm.Lookup, g.Stripes())}
	s.Open = func(ctx context.Context) error {
		s.Complete = s.Tree.Size().Rows == 0
		s.writers = flow.PerStripe(g, func() *Writer { return &Writer{rows: s.Tree.NewBuilder()} })
		if open == nil {
			return nil
		}
		return open(ctx)
	}
	return s
}

// Check reports an error from package codec as a mistake in the graph. The job
// then never runs, so the empty codec is never called.
func Check(g *flow.Graph, site *worker.Site, err error) {
	if err != nil {
		g.Refusef(site, "it cannot be checkpointed: %w", err)
	}
}

// Writes reports whether the operator must write its changes. With no checkpoint it need not, for
// as long as all of its state has fitted in memory.
func (s *State) Writes(step *engine.Step) bool { return step.Durable || s.evicted }

// Evicting says that the operator is about to drop what it holds. It calls writeAll first if
// the tree lacks that.
func (s *State) Evicting(step *engine.Step, writeAll func()) {
	written := s.Writes(step)
	s.Complete, s.evicted = false, true
	if !written {
		writeAll()
		s.Save(step)
	}
}

// Fits reports whether it is worth loading state that would take so many bytes. After an eviction
// it asks for plenty of room, or state near the limit would be loaded and dropped by turns.
func (s *State) Fits(step *engine.Step, bytes int) bool {
	if s.evicted {
		bytes *= 4
	}
	return bytes*3/2 < step.Room() // Room counts half as much again for growth.
}

// Slices cuts the shard's hashes into parts, so that each worker can hold a part of some rows.
func (s *State) Slices(step *engine.Step, bytes int) []shard.Hashes {
	const mostBytes = 4 << 20 // Larger parts would be no faster.
	each := max(min(step.PieceBytes()/(2*len(step.Lanes)), mostBytes), 1)
	return s.Graph.Shard.Hashes().Split(bytes/each + 1)
}

// IsSmall reports whether the tree loads so quickly that the first batch may wait for it.
func (s *State) IsSmall(step *engine.Step) bool {
	return len(s.Slices(step, s.Tree.Size().Bytes)) <= len(step.Lanes)
}

// Lookup returns one for a lane's own use, or a stripe's.
func (s *State) Lookup(index int) *lsm.Lookup { return &s.lookups[index%len(s.lookups)] }

// Undecodable returns the error for a row that a codec cannot read.
func Undecodable(err error) error { return segment.Corruptf("a row cannot be decoded: %v", err) }

// Decode returns the one value that some bytes of a row hold.
func Decode[T any](c *codec.Codec[T], data []byte) (T, error) {
	r := codec.Reader{Bytes: data}
	value := c.Read(&r)
	if r.Err != nil {
		return value, Undecodable(r.Err)
	}
	return value, nil
}
