package sqlsink_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/state/sqlstore"
	"github.com/weirstream/weir/stream"
)

func writeNothing(context.Context, *sql.Tx, stream.Batch[int]) error { return nil }

func requirePermanent(t *testing.T, err error, message string) {
	t.Helper()
	require.ErrorContains(t, err, message)
	require.True(t, retry.IsPermanent(err), "the job would retry: %v", err)
}

// A refuser is a server that answers each connection with an error.
type refuser struct{ error }

func (r refuser) Connect(context.Context) (driver.Conn, error) { return nil, r.error }
func (refuser) Driver() driver.Driver                          { return nil }

func TestOnlyErrorsThatNoRetryCanCureArePermanent(t *testing.T) {
	my := func(number uint16, state string) error {
		return &mysql.MySQLError{Number: number, SQLState: [5]byte([]byte(state))}
	}
	pg := func(state string) error { return &pgconn.PgError{Code: state} }
	for permanent, causes := range map[bool][]error{
		true: {my(1045, "28000"), my(1049, "42000"), my(1364, "HY000"), my(3819, "HY000"), pg("28P01"), pg("3D000"), pg("P0001")},
		false: {
			my(1213, "40001"), my(1205, "HY000"), my(1290, "HY000"), my(1040, "08004"), my(1203, "42000"), mysql.ErrInvalidConn,
			pg("40P01"), pg("40001"), pg("25006"), pg("53100"), pg("53300"), pg("57P03"), errors.New("unheard of"),
		},
	} {
		for _, cause := range causes {
			db := sql.OpenDB(refuser{fmt.Errorf("wrapped: %w", cause)})
			_, err := sqlsink.New(db, sqlsink.MySQL, writeNothing).Ledger(t.Context(), "key")
			require.ErrorIs(t, err, cause)
			assert.Equal(t, permanent, retry.IsPermanent(err), "%v", err)
			require.NoError(t, db.Close())
		}
	}
}

func TestAMalformedConnectionStringIsNotQuoted(t *testing.T) {
	db, err := sql.Open("pgx", "host=127.0.0.1 password=top secret")
	require.NoError(t, err)
	defer db.Close()
	_, err = sqlsink.New(db, sqlsink.Postgres, writeNothing).Ledger(t.Context(), "key")
	requirePermanent(t, err, "cannot parse its connection string")
	assert.NotContains(t, err.Error(), "secret")
}

func TestMisuseIsRefused(t *testing.T) {
	sink := sqlsink.New(nil, sqlsink.MySQL, writeNothing)
	_, err := sink.Ledger(t.Context(), "key")
	requirePermanent(t, err, "one is nil")
	requirePermanent(t, sink.Write(t.Context(), stream.Batch[int]{}), "pass the sink itself")

	single := func(n int) sqlsink.Row { return sqlsink.Row{n} }
	upsert := sqlsink.Upsert{Dialect: sqlsink.MySQL, Table: "t", Add: []string{"n"}}
	requirePermanent(t, upsert.Exec(t.Context(), nil, []int{1}, single), "set its Dialect, Table and Key")
	upsert.Key = []string{"k"}
	requirePermanent(t, upsert.Exec(t.Context(), nil, []int{1}, single), `a row has 1 values; give one for each of ["k" "n"]`)
}

func TestThePackageLinksNoDriver(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps").Output()
	require.NoError(t, err)
	assert.Contains(t, string(imports), "database/sql")
	assert.NotRegexp(t, "go-sql-driver|jackc", string(imports))
}

func TestStoreAndSinkShareDialects(t *testing.T) {
	assert.Equal(t, []sqlsink.Dialect{sqlsink.MySQL, sqlsink.Postgres}, []sqlsink.Dialect{sqlstore.MySQL, sqlstore.Postgres})
}
