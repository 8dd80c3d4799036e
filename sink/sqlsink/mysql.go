package sqlsink

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
)

type mysql struct{}

func (mysql) quote(identifier string) string {
	return "`" + strings.ReplaceAll(identifier, "`", "``") + "`"
}

func (mysql) placeholder(int) string { return "?" }

// VALUES() is deprecated in MySQL, but MariaDB lacks its successor.
func (mysql) onConflict(table string, key, replace, add []string) string {
	clause := "ON DUPLICATE KEY UPDATE " + requireSameKey(key)
	if changes := assignments(table, "VALUES(%s)", replace, add); changes != "" {
		return clause + ", " + changes
	}
	return clause
}

// largestInteger overflows if anything is added to it.
const largestInteger = "18446744073709551615"

// requireSameKey returns an assignment that changes nothing, but fails unless the
// stored key is the new one, byte for byte. Otherwise the default collations would
// merge the rows of Go and go. An expression cannot raise an error of its own, so
// this one overflows.
func requireSameKey(key []string) string {
	differences := make([]string, len(key))
	for i, column := range key {
		differences[i] = fmt.Sprintf("NOT (CAST(%s AS BINARY) <=> CAST(VALUES(%[1]s) AS BINARY))", column)
	}
	return fmt.Sprintf("%s = IF(%s + (%s), %[1]s, %[1]s)", key[0], largestInteger, strings.Join(differences, " OR "))
}

// isKeyClash reports whether err is that overflow, whose message quotes the sum.
func isKeyClash(err error) bool {
	return sqlcheck.CodeOf(err).Number == outOfRange && strings.Contains(err.Error(), largestInteger+" +")
}

// checkValue refuses NaN and the infinities. MariaDB would store a NaN as 0 in a DECIMAL, and as
// the least value of a BIGINT.
func (mysql) checkValue(value any) error {
	if f, ok := value.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return errors.New("MySQL has no such number")
	}
	return checkYear(value, 1, 9999)
}

func (mysql) passes(rows []Row, _ int) [][]Row { return [][]Row{rows} }

// createLedgerTable names the engine and uses a binary key, because the server's default engine may
// have no transactions and its default collation ignores case.
func (mysql) createLedgerTable() string {
	return "CREATE TABLE IF NOT EXISTS " + ledgerTable + " (name VARBINARY(200) PRIMARY KEY, ledger LONGBLOB) ENGINE=InnoDB"
}

func (mysql) checkLedgerTable(ctx context.Context, tx *sql.Tx) error {
	return sqlcheck.Engine(ctx, tx, ledgerTable)
}

// configure changes the connection's settings, since MySQL has none for one transaction. It turns
// strict mode on, without which the server cuts a value down to fit with only a warning.
func (mysql) configure(idle time.Duration) string {
	return fmt.Sprintf("SET @weir_wait_timeout = @@SESSION.wait_timeout, @weir_sql_mode = @@SESSION.sql_mode, SESSION wait_timeout = %d, "+
		"SESSION sql_mode = CONCAT_WS(',', NULLIF(@@SESSION.sql_mode, ''), 'STRICT_ALL_TABLES')", idle/time.Second)
}

func (mysql) restore(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "SET SESSION wait_timeout = @weir_wait_timeout, SESSION sql_mode = @weir_sql_mode"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // This error takes the connection out of the pool.
	}
}

// supervise uses a savepoint to detect the end of the transaction. MySQL commits silently at
// TRUNCATE and other DDL, and carries on outside the transaction after a deadlock. Either way the
// savepoint is gone.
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
