package sqlcheck

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/retry"
)

// EnsureTable runs create if look finds its table missing. It looks first, since
// even CREATE TABLE IF NOT EXISTS needs the privilege.
func EnsureTable(ctx context.Context, db *sql.DB, create string, look func() error) error {
	if err := look(); !TableMissing(err) {
		return err
	}
	_, refusal := db.ExecContext(ctx, create)
	if err := look(); refusal == nil || !TableMissing(err) { // Another job may have created it first.
		return err
	}
	return fmt.Errorf("%w; have an administrator run: %s", refusal, create)
}

// A Querier is a connection or a transaction.
type Querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Engine refuses a MySQL table that has no transactions.
func Engine(ctx context.Context, db Querier, table string) error {
	var engine string
	switch err := db.QueryRowContext(ctx, `
		SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine)
		WHERE table_schema = DATABASE() AND table_name = '`+table+`' AND transactions <> 'YES'`).Scan(&engine); {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return retry.Permanent(fmt.Errorf("%s uses %s, which has no transactions; run ALTER TABLE %[1]s ENGINE=InnoDB", table, engine))
}

// A Dialect is a kind of database. The store and the sink both export this one
// type, so that either's values serve the other. Zero is no dialect.
type Dialect int

// These are the kinds of database.
const (
	MySQL Dialect = iota + 1
	Postgres
)
