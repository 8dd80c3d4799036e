package stream

import (
	"context"

	"github.com/weirstream/weir/state"
)

// A TransactionalSink takes each batch exactly once. Beside its output it keeps
// a ledger: a value of up to a few hundred KiB that only the job interprets, and
// that changes in the same transaction as the output. The job uses the ledger to
// skip batches that the sink already has, to fence off an earlier run, and to
// repeat what its own checkpoint has lost.
//
// Write must apply the batch's records and batch.Ledger atomically: both or
// neither. The job may repeat any call, even one that is still in flight.
// Package sinktest checks an implementation.
type TransactionalSink[T any] interface {
	Sink[T]

	// Ledger returns the committed ledger under a key, or nil if there is none.
	// A run calls it before any other method, so it may set the sink up.
	Ledger(ctx context.Context, key string) ([]byte, error)

	// SwapLedger changes the ledger and nothing else.
	SwapLedger(ctx context.Context, swap LedgerSwap) error
}

// A LedgerSwap replaces the ledger under Key with New, provided that it is Old,
// where nil stands for none. Otherwise the sink changes nothing, and returns an
// error that wraps [ErrLedgerConflict].
type LedgerSwap struct {
	// Key is made from the names of the job and the sink. It is printable ASCII
	// with no spaces, of at most 200 bytes.
	Key      string
	Old, New []byte
}

// ErrLedgerConflict says that a ledger was not what a swap expected.
var ErrLedgerConflict = state.ErrConflict
