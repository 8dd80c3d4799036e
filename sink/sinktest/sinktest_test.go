package sinktest_test

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/weirstream/weir/sink/sinktest"
	"github.com/weirstream/weir/stream"
)

// An adder is the plainest sink that keeps the contract.
type adder struct {
	mu      sync.Mutex
	ledgers map[string][]byte
	sum     int
}

func (a *adder) Ledger(_ context.Context, key string) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ledgers[key], nil
}

func (a *adder) SwapLedger(ctx context.Context, swap stream.LedgerSwap) error {
	return a.Write(ctx, stream.Batch[int]{Ledger: swap})
}

func (a *adder) Write(_ context.Context, batch stream.Batch[int]) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !bytes.Equal(a.ledgers[batch.Ledger.Key], batch.Ledger.Old) {
		return stream.ErrLedgerConflict
	}
	sum := a.sum
	for _, n := range batch.Records {
		if n < 0 {
			return errors.New("a negative record")
		}
		sum += n
	}
	a.sum, a.ledgers[batch.Ledger.Key] = sum, batch.Ledger.New
	return nil
}

func TestACorrectSinkPasses(t *testing.T) {
	sinktest.Run(t, func(*testing.T) sinktest.Subject {
		a := &adder{ledgers: map[string][]byte{}}
		return sinktest.Subject{
			Open:       func() stream.TransactionalSink[int] { return a },
			Sum:        func() int { return a.sum },
			Unwritable: -1,
		}
	})
}
