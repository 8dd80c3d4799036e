package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"
)

type postgres struct{}

func (postgres) quote(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

func (postgres) placeholder(n int) string { return "$" + strconv.Itoa(n) }

func (postgres) onConflict(table string, key, replace, add []string) string {
	clause := "ON CONFLICT (" + strings.Join(key, ", ") + ")"
	if changes := assignments(table, "EXCLUDED.%s", replace, add); changes != "" {
		return clause + " DO UPDATE SET " + changes
	}
	return clause + " DO NOTHING"
}

// A statement may not change a row twice, so a key's nth row goes in pass n.
func (postgres) passes(rows []Row, keyWidth int) (passes [][]Row) {
	seen := make(map[string]int, len(rows))
	for _, row := range rows {
		key := identity(row[:keyWidth])
		n := seen[key]
		seen[key]++
		if n == len(passes) {
			passes = append(passes, nil)
		}
		passes[n] = append(passes[n], row)
	}
	return passes
}

// checkValue refuses a time outside the server's range. The driver would wrap a distant one around
// into that range.
func (postgres) checkValue(value any) error { return checkYear(value, -4713, 294276) }

func (postgres) createLedgerTable() string {
	return "CREATE TABLE IF NOT EXISTS " + ledgerTable + " (name TEXT PRIMARY KEY, ledger BYTEA)"
}

func (postgres) checkLedgerTable(context.Context, *sql.Tx) error { return nil }

func (postgres) configure(idle time.Duration) string {
	return fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d", idle.Milliseconds())
}

func (postgres) restore(context.Context, *sql.Conn) {}

// supervise has nothing to check: DDL is transactional, and a transaction that has met an error
// cannot commit.
func (postgres) supervise(_ context.Context, _ *sql.Tx, statements func() error) error {
	return statements()
}
