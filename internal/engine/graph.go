// Package engine runs a job's graph, one batch at a time:
//
//	fill → seal → intend → finish → emit → commit
//
// It knows nothing of record types. Package stream builds the graph from typed
// closures. docs/architecture.md explains the loop.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/shuffle"
	"github.com/weirstream/weir/state"
)

// A Graph is a pipeline with its types erased.
type Graph struct {
	Sources []*Source
	// Barriers are in an order in which each follows those that feed it.
	Barriers []*Barrier
	Sinks    []*Sink
	Stored   []*Stored
	Edges    []Edge
	// Clocks are the operators that read event times.
	Clocks []watermark.Clock
	// Drop names what the checkpoint may discard.
	Drop       []string
	Migrations []checkpoint.Migration
	// Crossings describe the ways by which records pass between shards.
	Crossings []string
	// WholeTicks forbids batches that do not close their tick.
	WholeTicks bool
}

// A Site says which operator something is, and where the user added it.
type Site struct {
	Operator string
	// Name is what the user called it, if anything.
	Name string
	// Place is a file and line.
	Place string
}

func (s *Site) String() string {
	if s.Name == "" {
		return fmt.Sprintf("%s at %s", s.Operator, s.Place)
	}
	return fmt.Sprintf("%s %q at %s", s.Operator, s.Name, s.Place)
}

// A Source feeds blocks to an inlet.
type Source struct {
	*Site
	Layout checkpoint.Layout
	Read   func(context.Context, *Inlet) error
	Replay func(context.Context, []checkpoint.Range, *Inlet) error
	// Replays is false for a source whose records are all saved in the checkpoint.
	Replays bool
	// Recall returns the block of a frame that the source's journal saved.
	Recall func(frame []byte, inlet *Inlet) Block
	// Letters, unless it is nil, is the source whose journal saves this one's dead letters.
	Letters *Source
}

func (s *Source) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading %q: %w", s.Name, err)
}

// A Barrier is an operator that needs the whole of a batch's input. It gathers
// records on the lanes, and Finish passes on its results.
type Barrier struct {
	*Site
	Finish func(*Step)
}

// A Sink takes a batch's records out of the lanes, and returns a function that
// writes them and can be called again, or nil if it has no batch at this step.
type Sink struct {
	*Site
	Take func(*Step) func(context.Context, LedgerSwap) error
	// Ledger is nil unless the sink is transactional.
	Ledger *Ledgered
}

// Stored is an operator's state, as the checkpoint sees it.
type Stored struct {
	*Site
	// Of is the operator that it is a part of, if it has a name of its own.
	Of      *Site
	Layout  checkpoint.Layout
	Restore func(checkpoint.Frame) error
	// Span is nil unless the state depends on one.
	Span *checkpoint.Span
	// Expect, unless it is nil, is told how many keys Restore will be given.
	Expect func(keys int)
	// Restored, unless it is nil, is called after the last frame.
	Restored func()
	// Due, which only windows have, returns the first time after the given one
	// at which the window has records to emit, or Never.
	Due func(after int64) int64
	// Preview is nil unless the window gives early updates.
	Preview func(fired int64) Preview
	// Held, unless it is nil, estimates the bytes that wait for the watermark.
	Held func() int
}

// Owner returns the operator whose state this is.
func (s *Stored) Owner() *Site { return cmp.Or(s.Of, s.Site) }

// Config is a job's settings, with no defaults left to fill in.
type Config struct {
	Name        string
	Interval    time.Duration
	Store       state.Store
	Shard       shard.Shard
	Seat        *shuffle.Seat // nil if the shard is alone
	Workers     int
	Budget      int
	StateLimit  int // zero for a share of the memory
	StopTimeout time.Duration
	Lease       time.Duration // zero for none
	History     checkpoint.History
	Clock       Clock
	Log         *slog.Logger
	Report      func(*Report)
	Board       *Board

	durable bool // whether Store keeps a checkpoint, which Run finds out
}

// A Clock tells the time and waits for it.
type Clock interface {
	Now() time.Time
	At(time.Time) <-chan time.Time
}

// Layouts returns what the graph stores, by name.
func (g *Graph) Layouts() map[string]checkpoint.Layout {
	layouts := map[string]checkpoint.Layout{}
	for _, s := range g.Sources {
		layouts[s.Name] = s.Layout
	}
	for _, s := range g.Stored {
		layouts[s.Name] = s.Layout
	}
	for _, c := range g.Clocks {
		layouts[c.Name] = checkpoint.Layout{Kind: checkpoint.EventClock, EventTime: true}
	}
	for _, s := range g.Sinks {
		if s.Ledger != nil {
			layouts[s.Name] = checkpoint.Layout{Kind: checkpoint.Sink}
		}
	}
	return layouts
}

func (g *Graph) claims() checkpoint.Claims {
	claims := checkpoint.Claims{Layouts: g.Layouts(), Drop: g.Drop, Spans: g.spans()}
	for _, m := range g.Migrations {
		rewrite := m.Rewrite
		m.Rewrite = func(kind checkpoint.Kind, frames []checkpoint.Frame) ([]checkpoint.Frame, error) {
			err := catch(func() (err error) { frames, err = rewrite(kind, frames); return err })
			return frames, err
		}
		claims.Migrations = append(claims.Migrations, m)
	}
	return claims
}

// spans catches a crash in adjusting one, which may call a user's function.
func (g *Graph) spans() map[string]checkpoint.Span {
	spans := map[string]checkpoint.Span{}
	for _, s := range g.Stored {
		if s.Span == nil {
			continue
		}
		adjust := func(frames []checkpoint.Frame, by time.Duration, watermark int64) ([]checkpoint.Frame, error) {
			err := catch(func() (err error) { frames, err = s.Span.Adjust(frames, by, watermark); return err })
			return frames, err
		}
		spans[s.Name] = checkpoint.Span{Length: s.Span.Length, Adjust: adjust}
	}
	return spans
}

// hasWindows reports whether any operator is a window.
func (g *Graph) hasWindows() bool {
	for _, s := range g.Stored {
		if s.Due != nil {
			return true
		}
	}
	return false
}

// due returns the first time after the given one at which a window on event
// time, or else on batch time, has records to emit, or Never.
func (g *Graph) due(after int64, eventTime bool) int64 {
	first := int64(Never)
	for _, s := range g.Stored {
		if s.Due != nil && s.Layout.EventTime == eventTime {
			first = min(first, s.Due(after))
		}
	}
	return first
}
