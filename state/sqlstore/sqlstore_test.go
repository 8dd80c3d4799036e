//go:build real

package sqlstore_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/sqlstore"
	"github.com/weirstream/weir/state/storetest"
)

// A database is one test's own, and starts empty.
type database struct {
	url     url.URL
	dialect sqlstore.Dialect
}

func newDatabase(t *testing.T, address string, dialect sqlstore.Dialect) database {
	u, err := url.Parse(address)
	require.NoError(t, err)
	return database{*u, dialect}
}

func onEach(t *testing.T, test func(*testing.T, database)) {
	t.Run("MySQL", func(t *testing.T) { test(t, newDatabase(t, testserver.MySQL(t), sqlstore.MySQL)) })
	t.Run("Postgres", func(t *testing.T) { test(t, newDatabase(t, testserver.Postgres(t), sqlstore.Postgres)) })
}

func (d database) pool(t *testing.T) *sql.DB { return testserver.SQL(t, d.url.String()) }

func (d database) store(t *testing.T) state.Store { return sqlstore.New(d.pool(t), d.dialect) }

func firstSwap(t *testing.T, store state.Store, job string) error {
	return store.Swap(t.Context(), job, state.Swap{New: []byte("first")})
}

func requirePermanent(t *testing.T, err error, pattern string) {
	t.Helper()
	require.Error(t, err)
	assert.Regexp(t, pattern, err.Error())
	assert.True(t, retry.IsPermanent(err), "%v would be retried", err)
	assert.NotContains(t, err.Error(), "secret")
}

func TestContract(t *testing.T) {
	onEach(t, func(t *testing.T, d database) { storetest.Run(t, d.store(t)) })
}

func TestAnyBytesNameAJob(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		store, jobs := d.store(t), []string{"job", "JOB", "job ", "jöb", "job\x00", "\xff?$1\\", strings.Repeat("long", 20_000)}
		for _, job := range jobs {
			require.NoError(t, firstSwap(t, store, job))
		}
		listed, err := store.Jobs(t.Context())
		require.NoError(t, err)
		assert.ElementsMatch(t, jobs, listed)
		requirePermanent(t, store.Swap(t.Context(), "job", state.Swap{Frees: []string{"it's"}}), "cannot name a blob")
	})
}

func TestAHeadOfSeveralMegabytes(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		store, head := d.store(t), make([]byte, 9<<20) // two would not fit MariaDB's packet
		_, _ = rand.Read(head)                         // which never fails
		next := append([]byte("next"), head...)
		require.NoError(t, store.Swap(t.Context(), "job", state.Swap{New: head}))
		require.NoError(t, store.Swap(t.Context(), "job", state.Swap{Old: head, New: next}))
		got, err := store.Head(t.Context(), "job")
		require.NoError(t, err)
		assert.True(t, bytes.Equal(next, got), "the head changed")
	})
}

func TestReadingCreatesNothingAndWritersRaceToCreate(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		jobs, err := d.store(t).Jobs(t.Context())
		require.NoError(t, err)
		assert.Empty(t, jobs)
		_, err = d.pool(t).Exec("SELECT 1 FROM weir_heads")
		require.ErrorContains(t, err, "exist")

		var group errgroup.Group
		for i := range 6 {
			store := d.store(t)
			group.Go(func() error { return firstSwap(t, store, strconv.Itoa(i)) })
		}
		require.NoError(t, group.Wait())
	})
}

func TestAUserWhoCannotCreateTables(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		admin, user, limited := d.pool(t), testserver.SQLName(), d
		limited.url.User = url.UserPassword(user, "secret")
		setup := []string{"CREATE USER %s IDENTIFIED BY 'secret'", "GRANT SELECT, INSERT, UPDATE, DELETE ON * TO %s"}
		teardown := []string{"DROP USER " + user}
		if d.dialect == sqlstore.Postgres {
			setup = []string{"CREATE USER %s PASSWORD 'secret'", "ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO %s"}
			teardown = []string{"DROP OWNED BY " + user, "DROP USER " + user}
		}
		testserver.Exec(t, admin, fmt.Sprintf(setup[0], user), fmt.Sprintf(setup[1], user))
		t.Cleanup(func() { testserver.Exec(t, admin, teardown...) })

		store := limited.store(t)
		requirePermanent(t, firstSwap(t, store, "job"), "denied.*have an administrator run: CREATE TABLE")
		require.NoError(t, firstSwap(t, d.store(t), "the administrator's"))
		require.NoError(t, store.Put(t.Context(), "job", "a", nil))
		require.NoError(t, store.Swap(t.Context(), "job", state.Swap{New: []byte("head"), Frees: []string{"a"}}))
	})
}

func TestAWrongPasswordOrDatabaseIsPermanent(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		password, name := d, d
		password.url.User, name.url.Path = url.UserPassword(d.url.User.Username(), "secret"), "/missing"
		requirePermanent(t, password.store(t).(state.Checker).Check(t.Context()), "Access denied|password authentication failed")
		_, err := name.store(t).Jobs(t.Context())
		requirePermanent(t, err, `Unknown database 'missing'|"missing" does not exist`)
	})
}

func TestUnsafeMySQLSettingsAreRefused(t *testing.T) {
	d := newDatabase(t, testserver.MySQL(t), sqlstore.MySQL)
	manual := d
	manual.url.RawQuery = "autocommit=0"
	requirePermanent(t, firstSwap(t, manual.store(t), "job"), "autocommit is off")

	limit := testserver.Counts(t, d.pool(t), "SELECT 'limit', @@max_allowed_packet")["limit"]
	requirePermanent(t, d.store(t).Swap(t.Context(), "job", state.Swap{New: make([]byte, limit)}), "raise max_allowed_packet")
	require.NoError(t, d.store(t).Swap(t.Context(), "job", state.Swap{New: make([]byte, limit-2048)}))

	testserver.Exec(t, d.pool(t), "ALTER TABLE weir_blobs ENGINE=MyISAM")
	requirePermanent(t, firstSwap(t, d.store(t), "other"), "weir_blobs uses MyISAM")
}

// The owner falls silent at each message of a swap in turn, with its connection
// open: once after the message, and once a byte short of its end.
func TestAFrozenOwnerDoesNotBlockItsStandby(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		for withheld := range 2 {
			messages := int64(1)
			for takesOverAfter(t, d, messages, withheld) {
				messages++
			}
			assert.Greater(t, messages, int64(2), "the owner never froze in both the swap and the delete")
		}
	})
}

// takesOverAfter reports false if the swap was over before the owner could freeze.
func takesOverAfter(t *testing.T, d database, messages int64, withheld int) (froze bool) {
	var left atomic.Int64 // until the freeze, once it is positive
	var silent atomic.Bool
	frozen, relayed := make(chan struct{}), d
	relay := testserver.NewRelay(t, d.url.Host, func(message []byte) []byte {
		if silent.Load() {
			return nil
		} else if left.Add(-1) != 0 {
			return message
		}
		silent.Store(true)
		close(frozen)
		return message[:len(message)-withheld]
	})
	defer relay.Close()
	relayed.url.Host = relay.Addr()

	owner, job := relayed.store(t), testserver.Name()
	require.NoError(t, firstSwap(t, owner, job))
	require.NoError(t, errors.Join(owner.Put(t.Context(), job, "a", nil), owner.Put(t.Context(), job, "b", nil)))
	left.Store(messages)
	done := make(chan error, 1)
	go func() {
		done <- owner.Swap(t.Context(), job, state.Swap{Old: []byte("first"), New: []byte("owner"), Needs: []string{"a"}, Frees: []string{"b"}})
	}()
	select {
	case <-frozen:
	case err := <-done:
		require.NoError(t, err)
	}
	takeOver(t, d, job)
	return silent.Load()
}

func takeOver(t *testing.T, d database, job string) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // only a failing test reaches it
	defer cancel()
	db := d.pool(t)
	defer db.Close()
	for standby := sqlstore.New(db, d.dialect); ; {
		head, err := standby.Head(ctx, job)
		require.NoError(t, err)
		err = standby.Swap(ctx, job, state.Swap{Old: head, New: []byte("standby"), Frees: []string{"a", "b"}})
		if !errors.Is(err, state.ErrConflict) {
			require.NoError(t, err)
			return
		}
	}
}
