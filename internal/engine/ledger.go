package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// A LedgerSwap is a change to a sink's ledger.
type LedgerSwap struct {
	Key      string
	Old, New []byte
}

// A LedgerStore is where a transactional sink keeps a ledger, with its output.
type LedgerStore struct {
	Read func(ctx context.Context, key string) ([]byte, error)
	Swap func(context.Context, LedgerSwap) error
}

// A ledger is this run's view of what a sink has stored.
type ledger struct {
	checkpoint.Ledger
	sink    *Sink
	storage storage
	key     string
	stored  []byte
	// written is the last batch that this run has seen the sink commit.
	written atomic.Int64
}

// claim makes the ledger this run's, and returns the batches that the sink has
// beyond the manifest. It confirms the lease between reading the ledger and swapping
// it. A run that was deposed therefore either fails that, or read the ledger before
// its successor changed it, and fails the swap.
func (l *ledger) claim(ctx context.Context, manifest *checkpoint.Manifest) ([]checkpoint.Intent, error) {
	old, err := l.sink.Ledger.Read(ctx, l.key)
	if err != nil {
		return nil, err
	}
	if err := l.storage.confirm(ctx); err != nil {
		return nil, retry.Permanent(err)
	}
	found, err := checkpoint.DecodeLedger(old)
	if err != nil && !manifest.Overrides(l.sink.Name, found) {
		return nil, retry.Permanent(err)
	}
	ahead, resumes, err := manifest.Ahead(l.sink.Name, found)
	if err != nil {
		return nil, retry.Permanent(err)
	}
	l.Ledger = checkpoint.Ledger{Identity: manifest.Identity, Run: manifest.Run, Base: manifest.LedgerBase(l.sink.Name), Volatile: !l.storage.isDurable()}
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
func (l *ledger) deliver(step *Step, write Write) error {
	if l.Last().ID >= step.ID {
		return nil
	}
	if write == nil {
		write = l.sink.Ledger.Swap
	}
	next := l.With(step.intent)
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
		l.written.Store(step.ID)
	}
	if errors.Is(err, checkpoint.ErrLedger) { // The store may have gone back with the sink.
		return cmp.Or(l.storage.confirm(step.Context), err)
	}
	return err
}

// explain finds out why a swap was refused. It returns nil if that was because
// an earlier try had landed.
func (l *ledger) explain(ctx context.Context, swap LedgerSwap) error {
	stored, err := l.sink.Ledger.Read(ctx, l.key)
	switch {
	case err != nil || bytes.Equal(stored, swap.New):
		return err
	case bytes.Equal(stored, swap.Old):
		return state.ErrConflict // The conflict was with something that has since been undone.
	}
	found, err := checkpoint.DecodeLedger(stored)
	if err == nil {
		err = l.Overtaken(found)
	}
	return retry.Permanent(err)
}

// isBehind reports whether the sink has lost a batch that this run saw it commit.
func (l *ledger) isBehind(ctx context.Context) (bool, error) {
	written := l.written.Load()
	if written == 0 {
		return false, nil
	}
	stored, err := l.sink.Ledger.Read(ctx, l.key)
	if err != nil {
		return false, err
	}
	found, err := checkpoint.DecodeLedger(stored)
	return err != nil || found.Last().ID < written, nil
}
