package sqlstore

import (
	"context"
	"database/sql"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
)

// A Dialect is [MySQL] or [Postgres]. Package sqlsink has the same type and values.
type Dialect = sqlcheck.Dialect

// These are the kinds of database.
const (
	// MySQL is MySQL or MariaDB, through github.com/go-sql-driver/mysql.
	MySQL Dialect = sqlcheck.MySQL
	// Postgres is PostgreSQL 11 or later, through github.com/jackc/pgx/v5/stdlib.
	Postgres Dialect = sqlcheck.Postgres
)

var dialects = map[Dialect]dialect{MySQL: mysql{}, Postgres: postgres{}}

// A dialect is what differs between the kinds of database.
type dialect interface {
	tables() []table
	// check refuses unsafe settings, and returns the most bytes in a statement.
	check(context.Context, *sql.Conn) (maxStatement int64, err error)

	// placeholders rewrites a query whose parameters are question marks.
	placeholders(query string) string
	// bind returns the SQL expression for data in a swap, and any argument that the expression
	// takes.
	bind(data []byte) (expression string, args []any)
	// digest returns an expression for a column's SHA-256, in lower-case hex.
	digest(column string) string
	// putBlob returns the upsert of a job's ID, a blob's name and its data.
	putBlob() string
}

type table struct{ name, definition string }
