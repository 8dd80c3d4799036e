//go:build real

package sqlsink_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/pages"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/sinktest"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/stream"
)

func TestContract(t *testing.T) {
	const unhelpful = "clientFoundRows=true&interpolateParams=true&autocommit=0&default_storage_engine=MyISAM&sql_mode='ANSI'"
	for name, c := range map[string]struct {
		dialect  sqlsink.Dialect
		settings string
	}{
		"MySQL":                         {sqlsink.MySQL, ""},
		"MySQL with unhelpful defaults": {sqlsink.MySQL, unhelpful},
		"Postgres":                      {sqlsink.Postgres, ""},
		"Postgres, serializable":        {sqlsink.Postgres, "default_transaction_isolation=serializable"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, c.dialect)
			tuned := d.reopened(func(u *url.URL) { u.RawQuery = strings.Trim(u.RawQuery+"&"+c.settings, "&") })
			sinktest.Run(t, func(*testing.T) sinktest.Subject {
				d.exec("DELETE FROM numbers")
				return sinktest.Subject{Open: func() stream.TransactionalSink[int] { return tuned.sink().Split() }, Sum: d.sum, Unwritable: -1}
			})
		})
	}
}

func TestJobsThatStartTogetherShareTheNewTable(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		var jobs errgroup.Group
		for range 8 {
			jobs.Go(func() error {
				_, err := d.sink().Ledger(t.Context(), key)
				return err
			})
		}
		require.NoError(t, jobs.Wait())
	})
}

func TestAUserWhoCannotCreateNeedsOnlyAnExistingTable(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		user := testserver.SQLName()
		d.exec(fmt.Sprintf("CREATE USER %s %s 'secret'", user, pick(d, "IDENTIFIED BY", "PASSWORD")))
		t.Cleanup(func() { d.exec(pick(d, "DO 0", "DROP OWNED BY "+user), "DROP USER "+user) })
		grant := "GRANT SELECT, INSERT, UPDATE ON " + pick(d, "*", "ALL TABLES IN SCHEMA public") + " TO " + user
		d.exec(grant)
		limited := d.reopened(func(u *url.URL) { u.User = url.UserPassword(user, "secret") })
		_, err := limited.sink().Ledger(t.Context(), key)
		requirePermanent(t, err, "have an administrator run: CREATE TABLE")

		documented := strings.Split(pages.Code(t, "docs/sql-sink.md", "The ledger table", "sql"), "\n")
		d.exec(pick(d, documented[0], documented[1]), grant)
		require.NoError(t, limited.started(nothing).Write(t.Context(), first(key, 1)))
		assert.Equal(t, 1, d.sum())
	})
}

func TestAWrongPasswordEndsTheRunAndIsNotQuoted(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		wrong := d.reopened(func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), "secret") })
		_, err := wrong.sink().Ledger(t.Context(), key)
		requirePermanent(t, err, pick(d, "Access denied", "password authentication failed"))
		assert.NotContains(t, err.Error(), "secret")
	})
}

func TestMistakesEndTheRunAndLeaveNothing(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE words (word VARCHAR(3) PRIMARY KEY, n INT NOT NULL)")
		insert := "INSERT INTO words VALUES (" + pick(d, "?, ?", "$1, $2") + ")"
		for name, mistake := range map[string]func(*sql.Tx) error{
			"syntax":            executing("SELEKT 1"),
			"missing table":     executing("DELETE FROM absent"),
			"missing column":    executing("UPDATE words SET absent = 1"),
			"missing value":     executing("INSERT INTO words (word) VALUES ('a')"),
			"duplicate key":     executing("INSERT INTO words VALUES ('a', 1), ('a', 1)"),
			"check":             executing("INSERT INTO numbers VALUES (-1)"),
			"too long":          executing(insert, "long", 1),
			"too large":         executing(insert, "a", int64(1)<<40),
			"invalid UTF-8":     executing(insert, "\xff", 1),
			"not a number":      executing(insert, "a", "b"),
			"too few arguments": executing(insert, "a"),
			"unusable argument": executing(insert, "a", struct{}{}),
			"rollback":          (*sql.Tx).Rollback,
		} {
			err := d.started(mistake).Write(t.Context(), first(key, 1))
			assert.True(t, retry.IsPermanent(err), "%s: %v", name, err)
			d.requireUnwritten()
		}
	})
}

func TestAPanicRollsBackAndFreesTheLedger(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		sink := d.started(func(*sql.Tx) error { panic("oops") })
		assert.PanicsWithValue(t, "oops", func() { _ = sink.Write(t.Context(), first(key, 1)) })
		assert.Zero(t, d.Stats().InUse)
		d.requireUnwritten()
	})
}

func TestALostConnectionIsRetried(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		hangUp := executing(pick(d, "KILL CONNECTION_ID()", "SELECT pg_terminate_backend(pg_backend_pid())"))
		attempts := 0
		sink := d.started(func(tx *sql.Tx) error {
			attempts++
			if attempts == 1 {
				return hangUp(tx)
			}
			return nil
		})
		require.NoError(t, persist(t, func(ctx context.Context) error { return sink.Write(ctx, first(key, 1)) }))
		assert.Greater(t, attempts, 1)
		assert.Equal(t, 1, d.sum())
	})
}

func TestADeadlockIsRetried(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.exec("CREATE TABLE pair (id INT PRIMARY KEY, n INT)", "INSERT INTO pair VALUES (0, 0), (1, 0)")
		var bothHoldARow sync.WaitGroup
		bothHoldARow.Add(2)
		var jobs errgroup.Group
		for job := range 2 {
			arrive := sync.OnceFunc(bothHoldARow.Done)
			sink := d.started(func(tx *sql.Tx) error {
				err := executing(fmt.Sprint("UPDATE pair SET n = n + 1 WHERE id = ", job))(tx)
				arrive()
				bothHoldARow.Wait()
				if err != nil {
					return err
				}
				return executing(fmt.Sprint("UPDATE pair SET n = n + 1 WHERE id = ", 1-job))(tx)
			})
			jobs.Go(func() error {
				return persist(t, func(ctx context.Context) error { return sink.Write(ctx, first(fmt.Sprint(job), 1)) })
			})
		}
		require.NoError(t, jobs.Wait())
		assert.Equal(t, map[string]int{"0": 2, "1": 2}, testserver.Counts(t, d.DB, "SELECT id, n FROM pair"))
		assert.Equal(t, 2, d.sum())
	})
}

func TestAFrozenOwnerNeitherBlocksTheStandbyNorWritesWhenItWakes(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		standby := d.started(nothing)
		takeOver := errors.New("the owner never froze")
		owner := d.started(func(*sql.Tx) error { // with its locks held, until the standby has written
			takeOver = persist(t, func(ctx context.Context) error { return standby.Write(ctx, first(key, 1)) })
			return nil
		}).WithIdleTimeout(time.Millisecond)

		var failures error
		err := persist(t, func(ctx context.Context) error {
			err := owner.Write(ctx, first(key, 100))
			failures = errors.Join(failures, err)
			return err
		})
		require.NoError(t, takeOver)
		require.ErrorIs(t, err, stream.ErrLedgerConflict)
		require.ErrorContains(t, failures, "paused for 1s, the server hung up; see WithIdleTimeout")
		assert.Equal(t, 1, d.sum())
	})
}

func TestTheIdleTimeoutDoesNotLeakIntoThePool(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.SetMaxOpenConns(1)
		query := pick(d, "SELECT @@wait_timeout", "SHOW idle_in_transaction_session_timeout")
		before := d.scalar(query)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for i, ending := range []func(*sql.Tx) error{nothing, executing("SELEKT"), func(*sql.Tx) error { cancel(); return nil }} {
			err := d.started(ending).Write(ctx, first(fmt.Sprint(i)))
			assert.Equal(t, i == 0, err == nil, err)
			assert.Equal(t, before, d.scalar(query))
		}
	})
}
