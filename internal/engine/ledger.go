package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/terminal"
	"github.com/weirstream/weir/state"
)

// A LedgerSwap is a change to a sink's ledger.
type LedgerSwap struct {
	Key      string
	Old, New []byte
}

// A Ledgered sink keeps a ledger with its output.
type Ledgered struct {
	Read func(ctx context.Context, key string) ([]byte, error)
	Swap func(context.Context, LedgerSwap) error
}

// A ledger is this run's view of what a sink has stored.
type ledger struct {
	checkpoint.Ledger
	sink   *Sink
	key    string
	stored []byte
	// written is the last batch that this run has seen the sink commit.
	written atomic.Int64
}

func newLedgers(job string, sinks []*Sink) map[*Sink]*ledger {
	ledgers := map[*Sink]*ledger{}
	for _, sink := range sinks {
		if sink.Ledger != nil {
			ledgers[sink] = &ledger{sink: sink, key: checkpoint.LedgerKey(job, sink.Name)}
		}
	}
	return ledgers
}

// claimLedgers fences every earlier run off from the sinks. It returns the
// batches that some sink has and the manifest has not committed.
func (r *run) claimLedgers(ctx context.Context, manifest *checkpoint.Manifest) (ahead []checkpoint.Intent, _ error) {
	for _, sink := range r.graph.Sinks {
		l := r.ledgers[sink]
		if l == nil {
			continue
		}
		var own []checkpoint.Intent
		err := r.Board.attempt(ctx, sink.Site, r.Log.With("sink", sink.Name), "opening the sink", func() (err error) {
			own, err = r.claim(ctx, l, manifest)
			return err
		})
		if err == nil {
			ahead, err = checkpoint.Longer(ahead, own)
		}
		if err != nil {
			return nil, sink.failed(err)
		}
	}
	return ahead, nil
}

func (s *Sink) failed(err error) error {
	if errors.Is(err, checkpoint.ErrLedger) {
		err = fmt.Errorf("%w; restore whichever went back, take both back with `weir rewind`, or write on regardless with `weir ledger reset %s`", err, terminal.Quote(s.Name))
	}
	return fmt.Errorf("%v: %w", s.Site, err)
}

// claim confirms the lease between reading the ledger and swapping it. A run
// that was deposed therefore either fails that, or read the ledger before its
// successor changed it, and fails the swap.
func (r *run) claim(ctx context.Context, l *ledger, manifest *checkpoint.Manifest) ([]checkpoint.Intent, error) {
	old, err := l.sink.Ledger.Read(ctx, l.key)
	if err != nil {
		return nil, err
	}
	if r.checkpoint != nil {
		if err := r.checkpoint.Confirm(ctx); err != nil {
			return nil, retry.Permanent(err)
		}
	}
	found, err := checkpoint.DecodeLedger(old)
	if err != nil && !manifest.Overrides(l.sink.Name, found) {
		return nil, retry.Permanent(err)
	}
	ahead, resumes, err := manifest.Ahead(l.sink.Name, found)
	if err != nil {
		return nil, retry.Permanent(err)
	}
	l.Ledger = checkpoint.Ledger{Identity: manifest.Identity, Run: manifest.Run, Base: manifest.LedgerBase(l.sink.Name), Volatile: r.checkpoint == nil}
	if resumes {
		l.Intents = found.Intents
	}
	if l.stored, err = l.Encode(); err != nil {
		return nil, retry.Permanent(err)
	}
	return ahead, l.sink.Ledger.Swap(ctx, LedgerSwap{l.key, old, l.stored})
}

// deliver gives a sink a batch that it does not have. The ledger moves on even
// if there is nothing to write, so that it holds every batch.
func (l *ledger) deliver(step *Step, write func(context.Context, LedgerSwap) error) error {
	if l.Last().ID >= step.Stamp.ID {
		return nil
	}
	if write == nil {
		write = l.sink.Ledger.Swap
	}
	next := l.With(step.Intent)
	stored, err := next.Encode()
	if err != nil {
		return err
	}
	swap := LedgerSwap{l.key, l.stored, stored}
	err = step.Retry(step.Context, "writing a batch", func() error {
		if err := write(step.Context, swap); !errors.Is(err, state.ErrConflict) {
			return err
		}
		return l.explain(step.Context, swap)
	})
	if err == nil {
		l.Ledger, l.stored = next, stored
		l.written.Store(step.Stamp.ID)
	}
	if errors.Is(err, checkpoint.ErrLedger) && step.Durable() { // the store may have gone back with it
		return cmp.Or(step.run.checkpoint.Confirm(step.Context), err)
	}
	return err
}

// deliverPlain gives a batch to a sink that has no ledger. The swap expects what
// no ledger holds, so a transactional sink that a wrapper has made look plain
// refuses it. Otherwise that sink would write each repeated batch again.
func deliverPlain(step *Step, write func(context.Context, LedgerSwap) error) error {
	return step.Retry(step.Context, "writing a batch", func() error {
		err := write(step.Context, LedgerSwap{Old: []byte("no ledger")})
		if errors.Is(err, state.ErrConflict) {
			return retry.Permanent(fmt.Errorf("%w: the sink keeps a ledger, but a wrapper hides that from the job; "+
				"pass the sink itself to Stream.Write, or have the wrapper embed stream.TransactionalSink", err))
		}
		return err
	})
}

// explain finds out why a swap was refused. It returns nil if that was because
// an earlier try had landed.
func (l *ledger) explain(ctx context.Context, swap LedgerSwap) error {
	stored, err := l.sink.Ledger.Read(ctx, l.key)
	switch {
	case err != nil || bytes.Equal(stored, swap.New):
		return err
	case bytes.Equal(stored, swap.Old):
		return state.ErrConflict // with something that has since been undone
	}
	found, err := checkpoint.DecodeLedger(stored)
	if err == nil {
		err = l.Overtaken(found)
	}
	return retry.Permanent(err)
}

func (r *run) sinkIsBehind(ctx context.Context) (bool, error) {
	for _, sink := range r.graph.Sinks {
		l := r.ledgers[sink]
		if l == nil || l.written.Load() == 0 {
			continue
		}
		written := l.written.Load()
		stored, err := l.sink.Ledger.Read(ctx, l.key)
		if err != nil {
			return false, err
		}
		if found, err := checkpoint.DecodeLedger(stored); err != nil || found.Last().ID < written {
			return true, nil
		}
	}
	return false, nil
}
