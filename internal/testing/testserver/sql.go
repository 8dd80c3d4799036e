//go:build real

package testserver

import (
	"context"
	"database/sql"
	"net/url"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/mysqlurl"
)

// MySQL returns the URL of an empty database that lasts as long as the test, on
// the server in WEIR_TEST_MYSQL. Its user is an administrator.
func MySQL(t testing.TB) string {
	t.Helper()
	return newDatabase(t, external(t, "WEIR_TEST_MYSQL"), "")
}

// Postgres is [MySQL] for the server in WEIR_TEST_POSTGRES.
func Postgres(t testing.TB) string {
	t.Helper()
	return newDatabase(t, external(t, "WEIR_TEST_POSTGRES"), " WITH (FORCE)")
}

func newDatabase(t testing.TB, server, dropOptions string) string {
	t.Helper()
	admin := SQL(t, server)
	name := SQLName()
	admin.SetMaxIdleConns(0) // parallel tests share the server's connections
	Exec(t, admin, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, admin, "DROP DATABASE "+name+dropOptions) })
	address, err := url.Parse(server)
	require.NoError(t, err)
	address.Path = "/" + name
	return address.String()
}

// SQLName is a [Name] that SQL takes without quotes.
func SQLName() string { return strings.ReplaceAll(Name(), "-", "_") }

// SQL returns a pool for a mysql:// or postgres:// URL. It closes with the test.
func SQL(t testing.TB, address string) *sql.DB {
	t.Helper()
	open := mysqlurl.Open
	if !strings.HasPrefix(address, "mysql:") {
		open = func(address string) (*sql.DB, error) { return sql.Open("pgx", address) }
	}
	db, err := open(address)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// Exec runs statements that must succeed. It also works in a cleanup.
func Exec(t testing.TB, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.ExecContext(context.WithoutCancel(t.Context()), statement)
		require.NoError(t, err, statement)
	}
}

// Counts returns the rows of a query whose columns are a key and a number.
func Counts(t testing.TB, db *sql.DB, query string) map[string]int {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	require.NoError(t, err, query)
	defer rows.Close()
	counts := map[string]int{}
	for rows.Next() {
		var key string
		var n int
		require.NoError(t, rows.Scan(&key, &n))
		counts[key] = n
	}
	require.NoError(t, rows.Err())
	return counts
}
