//go:build real

package sqlsink_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/sink/sqlsink"
)

func TestALedgerTableWithoutTransactionsIsRefused(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL)
	d.exec("CREATE TABLE weir_ledger (name VARBINARY(200) PRIMARY KEY, ledger LONGBLOB) ENGINE=MyISAM")
	_, err := d.sink().Ledger(t.Context(), key)
	requirePermanent(t, err, "weir_ledger uses MyISAM, which has no transactions; run ALTER TABLE weir_ledger ENGINE=InnoDB")
}

func TestALedgerTableThatIgnoresCaseCannotMixSinksUp(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL)
	d.exec("CREATE TABLE weir_ledger (name VARCHAR(200) COLLATE utf8mb4_general_ci PRIMARY KEY, ledger LONGBLOB)")
	require.NoError(t, d.started(nothing).Write(t.Context(), first("job/a")))
	_, err := d.sink().Ledger(t.Context(), "job/A")
	requirePermanent(t, err, `takes the sink "job/A" for "job/a"`)
}

func TestAnOutputTableWithoutTransactionsEndsTheRun(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL)
	d.exec("ALTER TABLE numbers ENGINE=MyISAM")
	err := d.started(nothing).Write(t.Context(), first(key, 1))
	requirePermanent(t, err, "table")
	require.Regexp(t, "has no transactions|non-transactional", err, "which is the server's own refusal under GTIDs")
}

func TestAnImplicitCommitEndsTheRunWithTheBatchUnrecorded(t *testing.T) {
	d := newDatabase(t, sqlsink.MySQL)
	requirePermanent(t, d.started(executing("TRUNCATE numbers")).Write(t.Context(), first(key, 1)), "DELETE in place of TRUNCATE")
	d.requireUnwritten()
	require.NoError(t, d.started(nothing).Write(t.Context(), first(key, 1)))
}
