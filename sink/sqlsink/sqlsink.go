// Package sqlsink writes each batch exactly once to MySQL, MariaDB or
// PostgreSQL. It links no driver: bring a [sql.DB].
//
// A batch is one transaction, which holds your statements and the job's ledger.
// The ledger is a row of the table weir_ledger, which is created if it is missing.
//
// The job retries a lost connection, a deadlock or a failover. An error in the
// statements or the data ends the run, and so does a login refused at the start.
package sqlsink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/stream"
)

// A Sink is a [stream.TransactionalSink] on a database.
type Sink[T any] struct {
	*database
	write func(context.Context, *sql.Tx, stream.Batch[T]) error
}

// A database is the part of a Sink that does not depend on the type of the records.
type database struct {
	settings
	// started is set once the ledger table has been found, or created, and checked.
	started atomic.Bool
}

// settings are what a sink passes on to a sink that is derived from it.
type settings struct {
	db                     *sql.DB
	dialect                Dialect
	idle                   time.Duration
	hasWrite, splits, adds bool
}

// New returns a sink that calls write with each batch, empty ones included.
//
// write must make all its changes through tx, return every error that it meets,
// and leave the commit to the sink. It may be called again with the same batch,
// but only one call's changes are committed. The caller closes db.
func New[T any](db *sql.DB, dialect Dialect, write func(ctx context.Context, tx *sql.Tx, batch stream.Batch[T]) error) *Sink[T] {
	return &Sink[T]{&database{settings: settings{db: db, dialect: dialect, idle: 10 * time.Second, hasWrite: write != nil}}, write}
}

// WithIdleTimeout returns a sink whose transactions the server ends if they go
// for d without a statement, rounded up to a second. The default is 10 s. It is
// how long a frozen owner's locks can hold up the standby, and the longest that
// write may pause.
func (s *Sink[T]) WithIdleTimeout(d time.Duration) *Sink[T] {
	sink := &Sink[T]{&database{settings: s.settings}, s.write}
	sink.idle = max(d+time.Second-1, time.Second).Truncate(time.Second)
	return sink
}

// Split returns a sink that, in a sharded job, calls write on every shard with that
// shard's part of the batch, in a transaction of its own. The calls run at once, so
// write must change only what its records name. Without Split one shard writes
// whole batches.
func (s *Sink[T]) Split() *Sink[T] {
	sink := &Sink[T]{&database{settings: s.settings}, s.write}
	sink.splits = true
	return sink
}

// Write commits a batch's output and its ledger together.
func (s *Sink[T]) Write(ctx context.Context, batch stream.Batch[T]) error {
	return s.commit(ctx, batch.Ledger, func(ctx context.Context, tx *sql.Tx) error { return s.write(ctx, tx, batch) })
}

// Adds implements [stream.AddingSink]. It can be true only for a sink from [Upsert.Sink], so
// [Upsert.Exec] makes its own check.
func (s *database) Adds() bool { return s.adds }

// Splits implements [stream.SplitSink].
func (s *database) Splits() bool { return s.splits }

func (s *database) commit(ctx context.Context, swap stream.LedgerSwap, write func(context.Context, *sql.Tx) error) error {
	if swap.Key == "" {
		return stream.Permanent(errors.New("sqlsink: the batch has no ledger; pass the sink itself to Stream.Write, or have its wrapper embed stream.TransactionalSink"))
	}
	began := time.Now()
	err := s.swap(ctx, swap, func(tx *sql.Tx) error {
		return dialects[s.dialect].supervise(ctx, tx, func() error { return write(ctx, tx) })
	})
	switch {
	case err == nil, ctx.Err() != nil, errors.Is(err, stream.ErrLedgerConflict):
	case errors.Is(err, sql.ErrTxDone):
		return s.explain(errEndedEarly)
	case time.Since(began) > s.idle && !retry.IsPermanent(err):
		return fmt.Errorf("%w (if the function paused for %v, the server hung up; see WithIdleTimeout)", err, s.idle)
	}
	return s.pinpoint(ctx, swap, write, err)
}

// SwapLedger changes the ledger alone.
func (s *database) SwapLedger(ctx context.Context, swap stream.LedgerSwap) error {
	return s.swap(ctx, swap, func(*sql.Tx) error { return nil })
}

// Ledger returns the committed ledger. The first call creates the table.
func (s *database) Ledger(ctx context.Context, key string) (ledger []byte, err error) {
	if !s.started.Load() {
		if err := s.start(ctx); err != nil {
			return nil, s.explain(err)
		}
		s.started.Store(true)
	}
	err = s.transact(ctx, func(tx *sql.Tx) (err error) {
		ledger, err = s.lockLedger(ctx, tx, key)
		return err
	})
	return ledger, s.explain(err)
}

// transact commits what work does, unless it fails or panics.
func (s *database) transact(ctx context.Context, work func(*sql.Tx) error) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer dialects[s.dialect].restore(ctx, conn)
	defer tx.Rollback() //nolint:errcheck // if it fails, the connection is gone, and the transaction with it
	if _, err := tx.ExecContext(ctx, dialects[s.dialect].configure(s.idle)); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}
