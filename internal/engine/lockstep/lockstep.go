// Package lockstep keeps the shards of a job in step, so that all make the same
// batches. Before each batch, every shard sends the others a proposal, and each
// works out the same batch from them all.
//
// The shuffle is the record of what those batches are. A shard that starts again
// therefore follows its own proposals there, and not the intent in its checkpoint.
package lockstep

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// A Member is the topology of one run of one shard.
type Member struct {
	shard     shard.Shard
	log       shuffle.Log
	identity  string
	signature string
	finished  atomic.Int64
}

// NewMember returns the member for a shard that reaches the others through log.
// Identity is that of the job's checkpoint, or empty if the shard may start one.
func NewMember(s shard.Shard, log shuffle.Log, identity string) *Member {
	return &Member{shard: s, log: log, identity: identity}
}

// Shard implements [engine.Topology].
func (m *Member) Shard() shard.Shard { return m.shard }

// SetSignature implements [engine.Topology].
func (m *Member) SetSignature(signature string) { m.signature = signature }

// Signature returns that of the job's graph, once the job has been checked.
func (m *Member) Signature() string { return m.signature }

// Join implements [engine.Topology].
func (m *Member) Join(run *engine.Runner) engine.Peers {
	return &peers{Member: m, run: run, requests: make(chan string)}
}

// Finished returns the last batch that the run is known to be done with. Any
// goroutine may call it.
func (m *Member) Finished() int64 { return m.finished.Load() }

type peers struct {
	*Member
	run        *engine.Runner
	checkpoint *checkpoint.Checkpoint
	inbox      *shuffle.Inbox
	requests   chan string // for savepoints, which the leader takes between batches
	traffic    engine.Traffic

	seals     int  // how many rounds this run has sealed, which is none while it recovers
	proposing bool // it has sealed a round, and has yet to propose that
	hasBatch  bool // this run has made one, if only a repeat
	// ended says that this shard's sources have ended, and allEnded that those of
	// every shard had at the last batch.
	ended, allEnded bool
}

// Acquire takes over the shard's checkpoint, and gets it ready for this code.
func (p *peers) Acquire(ctx context.Context, d *engine.Checkpointer) error {
	r := p.run
	p.checkpoint = checkpoint.New(r.Store, p.shard.Name(r.Name), r.Log)
	d.Connect(p.checkpoint)
	waiting, cancel := r.AfterStop(ctx, briefly)
	defer cancel()
	if err := p.checkpoint.Seize(waiting, r.Lease); err != nil {
		return err
	}
	d.Hold(ctx, p.checkpoint)
	if p.shard.Leads() {
		d.ServeRequests(ctx, func(name string) error { return p.request(ctx, name) })
	}
	if err := d.CheckPersistence(ctx, p.checkpoint); err != nil {
		return err
	}
	r.Observer.Entered(engine.Restoring)
	return p.checkpoint.Enter(ctx, r.Name, p.shard, p.signature, p.identity, r.Graph.Claims())
}

// request hands the name of a savepoint to Await.
func (p *peers) request(ctx context.Context, name string) error {
	select {
	case p.requests <- name:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Recover makes again each batch that an earlier run of the shard proposed. Those
// must include the unfinished ones, which sinks may have.
func (p *peers) Recover(ctx context.Context, unfinished []checkpoint.Intent) error {
	if err := p.openInbox(ctx); err != nil {
		return err
	}
	if err := p.repeatProposals(ctx); err != nil {
		return err
	}
	if n := len(unfinished); n > 0 && unfinished[n-1].Stamp.ID > p.run.LastBatch() {
		return fmt.Errorf("repeating batch %d: %w", unfinished[n-1].Stamp.ID, shuffle.ErrLost)
	}
	p.run.OpenTick()
	if p.shard.Leads() {
		return p.checkpoint.SavepointAtStart(ctx, p.run.History, p.run.Clock.Now())
	}
	return nil
}

func (p *peers) openInbox(ctx context.Context) error {
	if p.checkpoint == nil {
		return errors.New("a sharded job needs a durable checkpoint")
	}
	m := p.checkpoint.Manifest()
	p.run.StampAs(m.Sharding.Generation)
	p.inbox = shuffle.NewInbox(p.log, p.shard.Index, m.Sharding.Generation+m.Sharding.Graph, m.Last.ID, m.Sharding.Inbox)
	p.run.Go(func() error { return p.collect(ctx) })
	p.run.Go(func() error { return p.trim(ctx, &m) })
	waiting, cancel := p.run.AfterStop(ctx, briefly)
	defer cancel()
	return p.send(ctx, waiting, func() error { return p.inbox.Sync(waiting) })
}

func (p *peers) repeatProposals(ctx context.Context) error {
	for {
		if err := p.run.EmitWindows(ctx); err != nil || !p.hasProposed() {
			return err
		}
		message, err := p.inbox.Receive(ctx, p.next(proposalSlot), p.shard.Index)
		if err != nil {
			return err
		}
		// If the message is damaged, Agree reports that when it reads it again.
		if err := p.run.RepeatProposal(ctx, proposalCodec.Read(&codec.Reader{Bytes: message})); err != nil {
			return err
		}
	}
}

// Await also seals once another shard has, and leaves once the sources of all have
// ended. A stop leaves the input that the shard has not proposed to the next run.
func (p *peers) Await(ctx context.Context, t engine.Triggers) (engine.Action, error) {
	p.finished.Store(p.run.LastBatch())
	var err error
	switch {
	case !p.allEnded:
		err = p.wait(ctx, t)
	case p.seals > 1:
		return engine.Leave, nil
	default:
		// In a run's first batch, the others' proposals may be left over from their
		// earlier runs, so a second batch must confirm that all sources have ended.
	}
	if p.run.Stop.Err() != nil {
		err = engine.ErrStopped
	}
	if err != nil {
		return engine.Leave, err
	}
	p.seals++
	p.proposing = true
	return engine.Seal, nil
}

func (p *peers) wait(ctx context.Context, t engine.Triggers) error {
	for {
		proposed, changed := p.inbox.HasAny(p.next(proposalSlot))
		select {
		case <-changed:
			if !proposed {
				continue
			}
		case <-t.Tick:
		case <-t.Ready:
		case <-p.run.Stop.Done():
		case name := <-p.requests:
			return p.checkpoint.Grant(ctx, name, p.run.Clock.Now())
		case err := <-t.Ended:
			p.ended = true
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		return nil
	}
}

// FixInput has nothing to do, since the shard's proposal has fixed its input.
func (*peers) FixInput(context.Context, checkpoint.Intent) error { return nil }

func (p *peers) ReleaseInbox(batch int64) checkpoint.Position {
	p.hasBatch = true
	return p.inbox.Release(batch)
}
