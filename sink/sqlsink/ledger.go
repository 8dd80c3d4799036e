package sqlsink

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
	"github.com/weirstream/weir/stream"
)

// ledgerTable has a row for each sink: a name and a ledger, which is NULL only
// inside the transaction that adds the row.
const ledgerTable = "weir_ledger"

// start checks the ledger table, and creates it if it is missing.
func (s *database) start(ctx context.Context) error {
	if s.db == nil || dialects[s.dialect] == nil || !s.hasWrite {
		return stream.Permanent(errors.New("New needs a database, a dialect and a function, but one is nil or zero"))
	}
	look := func() error {
		return s.transact(ctx, func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, "SELECT name, ledger FROM "+ledgerTable+" WHERE FALSE"); err != nil {
				return err
			}
			return dialects[s.dialect].checkLedgerTable(ctx, tx)
		})
	}
	return sqlcheck.EnsureTable(ctx, s.db, dialects[s.dialect].createLedgerTable(), look)
}

// swap runs output in a transaction that swaps a ledger. The ledger's row is locked first, so a job
// that has lost its lease writes nothing. The row is changed last, so if output ends the
// transaction early, the batch is not recorded as written.
func (s *database) swap(ctx context.Context, swap stream.LedgerSwap, output func(*sql.Tx) error) error {
	return s.explain(s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.expect(ctx, tx, swap); err != nil {
			return err
		}
		if err := output(tx); err != nil {
			return err
		}
		store := Upsert{Dialect: s.dialect, Table: ledgerTable, Key: []string{"name"}, Replace: []string{"ledger"}}
		return store.run(ctx, tx, []Row{{swap.Key, swap.New}})
	}))
}

// expect locks a ledger and checks it. The comparison is made here, since what
// an UPDATE matches and reports depends on collations and the driver's settings.
func (s *database) expect(ctx context.Context, tx *sql.Tx, swap stream.LedgerSwap) error {
	if swap.Old == nil { // Only a row that exists can be locked.
		claim := Upsert{Dialect: s.dialect, Table: ledgerTable, Key: []string{"name"}}
		if err := claim.run(ctx, tx, []Row{{swap.Key}}); err != nil {
			return err
		}
	}
	ledger, err := s.lockLedger(ctx, tx, swap.Key)
	if err == nil && !bytes.Equal(ledger, swap.Old) {
		return fmt.Errorf("row %q of %s: %w", swap.Key, ledgerTable, stream.ErrLedgerConflict)
	}
	return err
}

// lockLedger waits for any transaction that holds a ledger, and returns it.
func (s *database) lockLedger(ctx context.Context, tx *sql.Tx, key string) (ledger []byte, err error) {
	var name string
	query := "SELECT name, ledger FROM " + ledgerTable + " WHERE name = " + dialects[s.dialect].placeholder(1) + " FOR UPDATE"
	switch err := tx.QueryRowContext(ctx, query, key).Scan(&name, &ledger); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", ledgerTable, err)
	case name != key:
		return nil, stream.Permanent(fmt.Errorf("%s takes the sink %q for %q; define it as in: %s", ledgerTable, key, name, dialects[s.dialect].createLedgerTable()))
	}
	return ledger, nil
}
