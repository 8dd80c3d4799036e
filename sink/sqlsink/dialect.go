package sqlsink

import (
	"context"
	"database/sql"
	"time"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
)

// A Dialect is [MySQL] or [Postgres]. Package sqlstore has the same type and values.
type Dialect = sqlcheck.Dialect

// These are the kinds of database.
const (
	// MySQL is MySQL or MariaDB, through github.com/go-sql-driver/mysql.
	MySQL Dialect = sqlcheck.MySQL
	// Postgres is PostgreSQL, through github.com/jackc/pgx/v5/stdlib.
	Postgres Dialect = sqlcheck.Postgres
)

var dialects = map[Dialect]dialect{MySQL: mysql{}, Postgres: postgres{}}

// A dialect is what differs between the kinds of database.
type dialect interface {
	quote(identifier string) string
	// placeholder stands for a statement's nth parameter, from 1.
	placeholder(n int) string
	// onConflict returns the clause that makes an INSERT into table an upsert.
	// All names are quoted already.
	onConflict(table string, key, replace, add []string) string
	// passes splits rows, which start with keyWidth key columns, into groups
	// that can each share a statement. It keeps the order of each key's rows.
	passes(rows []Row, keyWidth int) [][]Row
	// checkValue returns why no column can hold a float64 or a time.Time, or nil.
	checkValue(value any) error

	createLedgerTable() string
	// checkLedgerTable refuses a table that cannot keep the ledger safe.
	checkLedgerTable(context.Context, *sql.Tx) error

	// configure returns a statement that makes the server refuse values that do not fit, and end
	// this transaction if its client is silent for idle. restore undoes any of those settings that
	// outlast the transaction, before the connection goes back to the user's pool.
	configure(idle time.Duration) string
	restore(context.Context, *sql.Conn)
	// supervise runs the user's statements, and fails if any of their changes were made outside tx.
	supervise(ctx context.Context, tx *sql.Tx, statements func() error) error
}
