package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/lsm"
)

// A Graph is a pipeline with its types erased.
type Graph struct {
	Sources []*intake.Source
	// Stages are in an order in which each follows those that feed it.
	Stages []*Stage
	Sinks  []*Sink
	States []*State
	Edges  []Edge
	// Assigners are the operators that read event times.
	Assigners []watermark.Assigner
	// Drop names what the checkpoint may discard.
	Drop       []string
	Migrations []checkpoint.Migration
	// WholeTicks forbids batches that do not close their tick.
	WholeTicks bool
}

// An Edge leads from one of an operator's streams to another operator.
type Edge struct {
	From, To *worker.Site
	// Outlet names the stream, unless it is the operator's main one.
	Outlet string
}

// A Stage is an operator that needs the whole of a batch's input, as a stage in
// Spark does. It gathers records on the lanes, and Finish passes on its results.
type Stage struct {
	*worker.Site
	Finish func(*Step)
}

// A Sink is an output of the graph.
type Sink struct {
	*worker.Site
	// Take removes a batch's records from the lanes, and returns the function that
	// writes them. That is nil if the sink has nothing to write at this step.
	Take func(*Step) Write
	// Ledger is nil unless the sink is transactional.
	Ledger *LedgerStore
}

// A Write outputs one batch. It may be called again if it fails.
type Write func(context.Context, LedgerSwap) error

// A State is what an operator keeps from batch to batch. It has all of that in a tree, and some or
// all of it in memory too. With no checkpoint, the tree stays empty until the first eviction.
type State struct {
	*worker.Site
	// Of is the operator that it is a part of, if it has a name of its own.
	Of     *worker.Site
	Layout checkpoint.Layout
	// These may be nil. [checkpoint.Claims] describes them.
	Span    *time.Duration
	Upgrade *checkpoint.Upgrade
	Rekey   checkpoint.Rewrite

	// The run sets Tree and Memo, and then calls Open. Each commit publishes both as they stand.
	Tree *lsm.Tree
	Memo checkpoint.Memo
	Open func(context.Context) error
	// Complete says that the operator holds all of its state in memory.
	Complete bool
	// Memory returns the bytes that Evict would free. Evict drops from memory all that the operator
	// holds, having added to the tree whatever that lacks.
	Memory func() int
	Evict  func(*Step)

	// The remaining functions may be nil.

	// Due, which only windows have, returns the first time after the given one
	// at which the window has records to emit, or Never.
	Due func(after int64) int64
	// NextUpdate is for a window that gives early updates. It is told the end of the
	// last window that was complete.
	NextUpdate func(fired int64) PendingUpdate
	// BytesWaiting estimates the bytes that wait for the watermark.
	BytesWaiting func() int
}

// Never stands for the time of what is not due at all.
const Never = math.MaxInt64

// Owner returns the operator whose state this is.
func (s *State) Owner() *worker.Site { return cmp.Or(s.Of, s.Site) }

// Layouts returns what the graph stores, by name.
func (g *Graph) Layouts() map[string]checkpoint.Layout {
	layouts := map[string]checkpoint.Layout{}
	for _, s := range g.Sources {
		layouts[s.Name] = s.Layout
	}
	for _, s := range g.States {
		layouts[s.Name] = s.Layout
	}
	for _, a := range g.Assigners {
		layouts[a.Name] = checkpoint.Layout{Kind: checkpoint.EventClock, EventTime: true}
	}
	for _, s := range g.Sinks {
		if s.Ledger != nil {
			layouts[s.Name] = checkpoint.Layout{Kind: checkpoint.Sink}
		}
	}
	return layouts
}

// Claims returns what the graph asks of a checkpoint.
func (g *Graph) Claims() checkpoint.Claims {
	claims := checkpoint.Claims{
		Layouts: g.Layouts(), Drop: g.Drop, Migrations: g.Migrations,
		Guard: worker.Catch, Spans: map[string]time.Duration{}, Upgrades: map[string]checkpoint.Upgrade{}, Rekeys: map[string]checkpoint.Rewrite{},
	}
	for _, s := range g.States {
		claims.Rekeys[s.Name] = s.Rekey
		if s.Span != nil {
			claims.Spans[s.Name] = *s.Span
		}
		if s.Upgrade != nil {
			claims.Upgrades[s.Name] = *s.Upgrade
		}
	}
	return claims
}

// holdsResults reports whether the graph has windows or event time, either of which
// keeps results back for a later batch.
func (g *Graph) holdsResults() bool {
	return len(g.Assigners) > 0 || slices.ContainsFunc(g.States, func(s *State) bool { return s.Due != nil })
}

// nextTickDue returns the first tick after a batch at which a window on batch time
// has records to emit, or Never.
func (g *Graph) nextTickDue(last checkpoint.Stamp) int64 { return g.due(last.Closed(), false) }

// nextWindowDue returns the end of the first event-time window after a batch that
// has records, or Never.
func (g *Graph) nextWindowDue(last checkpoint.Stamp) int64 { return g.due(last.Fired, true) }

func (g *Graph) due(after int64, eventTime bool) int64 {
	first := int64(Never)
	for _, s := range g.States {
		if s.Due != nil && s.Layout.EventTime == eventTime {
			first = min(first, s.Due(after))
		}
	}
	return first
}
