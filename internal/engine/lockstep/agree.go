package lockstep

import (
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
)

// Both types are plain data, which always has a codec.
var (
	proposalCodec, _ = codec.For[engine.Proposal]()
	windowsCodec, _  = codec.For[engine.PendingWindows]()
)

// Agree is also when shards take savepoints, so that those are all of one batch.
func (p *peers) Agree(ctx context.Context, own engine.Proposal) (engine.Agreement, error) {
	if p.proposing && p.run.Stop.Err() != nil {
		return engine.Agreement{}, engine.ErrStopped
	}
	p.proposing = false
	own.SourcesEnded = own.SourcesEnded || p.ended
	if p.shard.Leads() {
		if err := p.savepointIfDue(ctx); err != nil {
			return engine.Agreement{}, err
		}
		own.Savepoints = p.checkpoint.Savepoints()
	}
	short := own
	short.Inputs = nil
	all, err := p.gather(ctx, proposalSlot, proposalCodec, own, short)
	if err == nil && !p.shard.Leads() {
		err = p.checkpoint.Mirror(ctx, all[0].Savepoints)
	}
	if err != nil {
		return engine.Agreement{}, err
	}
	p.allEnded = p.seals > 0 && !slices.ContainsFunc(all, func(other engine.Proposal) bool { return !other.SourcesEnded })
	return merge(all, p.shard.Index), nil
}

func (p *peers) savepointIfDue(ctx context.Context) error {
	if p.hasProposed() { // It is too late to tell the others.
		return nil
	}
	return p.checkpoint.SavepointIfDue(ctx, p.run.History, p.run.Clock.Now())
}

// hasProposed reports whether some run of this shard has proposed the next batch.
func (p *peers) hasProposed() bool { return p.inbox.Has(p.next(proposalSlot), p.shard.Index) }

// merge returns the batch that one of the shards makes of all their proposals. It
// has the latest tick, so the fastest clock sets the pace, and the lowest watermark.
func merge(all []engine.Proposal, own int) engine.Agreement {
	a := engine.Agreement{Proposal: all[own], Elsewhere: engine.Never, JobInputs: all[own].Inputs}
	for i, other := range all {
		if i == own {
			continue
		}
		switch {
		case other.Tick > a.Tick:
			a.Tick, a.Closes = other.Tick, other.Closes
		case other.Tick == a.Tick:
			a.Closes = a.Closes || other.Closes
		}
		a.Due = min(a.Due, other.Due)
		a.Backlog = a.Backlog || other.Backlog
		a.Time = a.Time.Merge(other.Time)
		a.Newest = max(a.Newest, other.Newest)
		a.Elsewhere = min(a.Elsewhere, other.Time.Reached)
		a.JobInputs = mergeInputs(a.JobInputs, other.Inputs)
	}
	return a
}

func mergeInputs(a, b map[string]checkpoint.Input) map[string]checkpoint.Input {
	all := map[string]checkpoint.Input{}
	maps.Copy(all, a)
	for source, input := range b {
		all[source] = checkpoint.Input{Ranges: slices.Concat(a[source].Ranges, input.Ranges)}
	}
	return all
}

func (p *peers) AgreeOnWindows(ctx context.Context, own engine.PendingWindows) (engine.PendingWindows, error) {
	all, err := p.gather(ctx, windowsSlot, windowsCodec, own, own)
	if err != nil {
		return own, err
	}
	for _, other := range all[1:] {
		all[0].Merge(other)
	}
	return all[0], nil
}
