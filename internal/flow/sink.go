package flow

import (
	"cmp"
	"context"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
)

// A Batch is what a node holds at one step. Stream.Batch describes its fields.
type Batch struct {
	ID             int64
	Series         string
	Part           int
	Time, Start    time.Time
	Early, CatchUp bool
	Inputs         map[string]checkpoint.Input
	Ledger         engine.LedgerSwap
	Records        erased.Slice
}

// Batches is [Node.Collect] for an operator that takes a whole batch, with its description.
func (n *Node) Batches(site *worker.Site) (take func(*engine.Step) Batch) {
	records := n.Collect(site)
	return func(step *engine.Step) Batch {
		t, end := n.Timing, time.Unix(0, n.Timing.Time(step))
		batch := Batch{
			ID: step.ID, Series: step.Series, Part: n.Graph.Shard.Index, Time: end, Start: end.Add(-cmp.Or(t.Length, t.Period)),
			Early: t.IsEarly(step), CatchUp: step.Kind.CatchesUp(), Inputs: step.Inputs, Records: records.Take(step),
		}
		if n.Placement == WithLeader {
			batch.Inputs = step.JobInputs
		}
		return batch
	}
}

// AddSink has prepare return the function that writes each of the node's batches.
func (n *Node) AddSink(site *worker.Site, prepare func(*engine.Step, Batch) engine.Write) *engine.Sink {
	take := n.Batches(site)
	sink := &engine.Sink{Site: site, Take: func(step *engine.Step) engine.Write {
		if !n.Timing.Fires(step) || !n.IsHere() {
			return nil
		}
		return prepare(step, take(step))
	}}
	n.Graph.Plan.Sinks = append(n.Graph.Plan.Sinks, sink)
	n.Graph.AllowEnd(site)
	return sink
}

// Write adds a sink that calls write with each of the node's batches.
func (n *Node) Write(site *worker.Site, write func(context.Context, Batch) error) *engine.Sink {
	return n.AddSink(site, func(step *engine.Step, batch Batch) engine.Write {
		return func(ctx context.Context, swap engine.LedgerSwap) error {
			// A window's early updates have batches of their own, but a session's are
			// among its final results.
			if t := n.Timing; t.Updates != "" && step.Kind != engine.Window {
				ctx = context.WithValue(ctx, updatesKey{}, t.Updates)
			}
			batch.Ledger = swap
			return write(ctx, batch)
		}
	})
}

// updatesKey finds, in a context, the name of the window whose early updates are
// being written.
type updatesKey struct{}

// CheckAdding returns an error if ctx is that of a write which may have early updates.
func CheckAdding(ctx context.Context) error {
	if window, early := ctx.Value(updatesKey{}).(string); early {
		return errEarlyUpdates(window)
	}
	return nil
}
