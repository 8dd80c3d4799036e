package sqlsink

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/sqlcheck"
)

type mysql struct{}

func (mysql) quote(identifier string) string {
	return "`" + strings.ReplaceAll(identifier, "`", "``") + "`"
}

func (mysql) placeholder(int) string { return "?" }

// VALUES() is deprecated in MySQL, but MariaDB lacks its successor.
func (mysql) onConflict(table string, key, replace, add []string) string {
	changes := assignments(table, "VALUES(%s)", replace, add)
	if changes == "" {
		changes = key[0] + " = " + key[0]
	}
	return "ON DUPLICATE KEY UPDATE " + changes
}

func (mysql) passes(rows []Row, _ int) [][]Row { return [][]Row{rows} }

// The server's default engine may have no transactions, and its default
// collation ignores case.
func (mysql) createLedgerTable() string {
	return "CREATE TABLE IF NOT EXISTS " + ledgerTable + " (name VARBINARY(200) PRIMARY KEY, ledger LONGBLOB) ENGINE=InnoDB"
}

func (mysql) checkLedgerTable(ctx context.Context, tx *sql.Tx) error {
	return sqlcheck.Engine(ctx, tx, ledgerTable)
}

// MySQL has no timeout for transactions alone, so this one is the connection's.
func (mysql) limitIdle(d time.Duration) string {
	return fmt.Sprintf("SET @weir_wait_timeout = @@SESSION.wait_timeout, SESSION wait_timeout = %d", d/time.Second)
}

func (mysql) unlimitIdle(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "SET SESSION wait_timeout = @weir_wait_timeout"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // which takes it out of the pool
	}
}

// MySQL commits silently at TRUNCATE and other DDL, and carries on outside the
// transaction after a deadlock. Either way the savepoint is gone.
func (mysql) supervise(ctx context.Context, tx *sql.Tx, statements func() error) error {
	if _, err := tx.ExecContext(ctx, "SAVEPOINT weir"); err != nil {
		return err
	}
	if err := statements(); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, "RELEASE SAVEPOINT weir")
	switch {
	case sqlcheck.CodeOf(err).Number == noSuchSavepoint:
		return errEndedEarly
	case err != nil:
		return err
	}
	return checkUndoable(ctx, tx)
}

// checkUndoable fails if tx has changed a table that has no transactions. The
// server warns of that at any rollback, even one that undoes nothing.
func checkUndoable(ctx context.Context, tx *sql.Tx) error {
	for _, statement := range []string{"SAVEPOINT weir", "ROLLBACK TO SAVEPOINT weir"} {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	warnings, err := tx.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	defer warnings.Close()
	for warnings.Next() {
		var number int
		if err := warnings.Scan(new(string), &number, new(string)); err != nil {
			return err
		}
		if number == incompleteRollback {
			return errNoRollback
		}
	}
	return warnings.Err()
}
