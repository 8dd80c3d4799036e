package sinktest

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/stream"
)

const (
	// none stands for the absence of a ledger.
	none = ""
	// patience bounds the retries of one call. Only a broken sink uses it all.
	patience = 2 * time.Minute
)

// A destination is a subject and the ledger key that one test uses on it.
type destination struct {
	Subject
	t   *testing.T
	key string
}

// A started is a sink whose Ledger has been called once, as a job does first. Its methods retry as
// a job does.
type started struct {
	stream.TransactionalSink[int]
	destination
}

func (d destination) start() started {
	d.t.Helper()
	s := started{d.Open(), d}
	s.ledger()
	return s
}

func (s started) ledger() string {
	s.t.Helper()
	var ledger []byte
	require.NoError(s.t, s.repeat(func(ctx context.Context) (err error) {
		ledger, err = s.Ledger(ctx, s.key)
		return err
	}))
	return string(ledger)
}

func (s started) swap(old, next string) error {
	return s.repeat(func(ctx context.Context) error { return s.SwapLedger(ctx, s.batch(old, next).Ledger) })
}

func (s started) write(old, next string, records ...int) error {
	return s.repeat(func(ctx context.Context) error { return s.Write(ctx, s.batch(old, next, records...)) })
}

func (s started) batch(old, next string, records ...int) stream.Batch[int] {
	swap := stream.LedgerSwap{Key: s.key, New: []byte(next)}
	if old != none {
		swap.Old = []byte(old)
	}
	return stream.Batch[int]{ID: 1, Series: "sinktest", Time: time.Now(), Ledger: swap, Records: records}
}

// repeat retries a call until it succeeds, conflicts or fails permanently.
func (s started) repeat(call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	return retry.Do(ctx, slog.New(slog.NewTextHandler(s.t.Output(), nil)), "a call", func() error {
		err := call(ctx)
		if errors.Is(err, stream.ErrLedgerConflict) {
			return stream.Permanent(err)
		}
		return err
	})
}

func (s started) requireHolds(ledger string, sum int) {
	s.t.Helper()
	got := s.ledger()
	require.True(s.t, got == ledger, "the ledger is %.40q (%d bytes), not %.40q (%d bytes)", got, len(got), ledger, len(ledger))
	require.Equal(s.t, sum, s.Sum(), "the sum of the output")
}

func requireConflict(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, stream.ErrLedgerConflict)
}
