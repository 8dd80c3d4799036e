package s3store_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/state"
)

func TestOneOfRacingStoresWinsEachRound(t *testing.T) {
	race(t, testserver.FakeS3(t), 8, 30)
}

func race(t *testing.T, address string, racers, rounds int) {
	stores := make([]state.Store, racers)
	for i := range stores {
		stores[i] = open(t, address)
	}
	old := ""
	for round := range rounds {
		outcomes := make([]error, len(stores))
		var group sync.WaitGroup
		for i, store := range stores {
			group.Go(func() { outcomes[i] = swap(t, store, old, fmt.Sprint(round, "/", i)) })
		}
		group.Wait()
		old = fmt.Sprint(round, "/", slices.Index(outcomes, nil))
		require.Equal(t, []error{nil}, slices.DeleteFunc(outcomes, func(err error) bool { return errors.Is(err, state.ErrConflict) }))
		for _, store := range stores[:len(stores)/2] { // The others go on with stale ETags.
			requireHead(t, store, old)
		}
	}
}

func TestAStaleETagDecidesNothing(t *testing.T) {
	address := testserver.S3(t)
	stale, other := open(t, address), open(t, address)
	require.NoError(t, swap(t, stale, "", "1"))
	require.NoError(t, swap(t, other, "1", "2"))
	require.NoError(t, swap(t, stale, "2", "3"))
	require.NoError(t, swap(t, other, "3", "4"))
	require.ErrorIs(t, swap(t, stale, "3", "5"), state.ErrConflict)
	requireHead(t, stale, "4")

	newConsole(t, address).delete("heads/job")
	require.ErrorIs(t, swap(t, stale, "4", "6"), state.ErrConflict)
	require.NoError(t, swap(t, other, "", "7"))
}

// started returns a store whose job has the head "1", and a proxy that has counted nothing yet.
func started(t *testing.T) (state.Store, *proxy) {
	address, server := testserver.S3(t), newProxy(t)
	store := open(t, address)
	require.NoError(t, swap(t, store, "", "1"))
	server.take()
	return store, server
}

func TestARefusalIsNoConflictWhileTheHeadIsAsExpected(t *testing.T) {
	for code, status := range map[string]int{"ConditionalRequestConflict": 409, "PreconditionFailed": 412, "NoSuchKey": 404} {
		t.Run(code, func(t *testing.T) {
			store, server := started(t)
			server.set(onFirst(2, "swap", refuse(status, code)))
			require.NoError(t, swap(t, store, "1", "2"))
			requireHead(t, store, "2")
		})
	}
}

func TestEndlessRefusalsEndInAnErrorToRetry(t *testing.T) {
	store, server := started(t)
	server.set(onFirst(1000, "swap", refuse(http.StatusConflict, "ConditionalRequestConflict")))
	err := swap(t, store, "1", "2")
	require.ErrorContains(t, err, "ConditionalRequestConflict")
	assert.NotErrorIs(t, err, state.ErrConflict)
	assert.False(t, retry.IsPermanent(err))
}

func TestASwapWhoseReplyIsLostIsNotCalledAConflict(t *testing.T) {
	address, server := testserver.S3(t), newProxy(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "5") // The store must override this.
	store := open(t, address)
	require.NoError(t, swap(t, store, "", "1"))
	server.take()
	server.set(onFirst(1, "swap", loseReply))
	err := swap(t, store, "1", "2")
	require.Error(t, err)
	assert.NotErrorIs(t, err, state.ErrConflict)
	assert.False(t, retry.IsPermanent(err))
	assert.Equal(t, map[string]int{"swap": 1}, server.take())

	require.ErrorIs(t, swap(t, store, "1", "2"), state.ErrConflict)
	require.NoError(t, swap(t, store, "2", "3"))
}

func TestTheUsualSwapIsOneRequest(t *testing.T) {
	store, server := started(t)
	require.NoError(t, store.Put(t.Context(), job, "a", nil))
	require.NoError(t, swap(t, store, "1", "2"))
	requireHead(t, store, "2")
	require.NoError(t, swap(t, store, "2", "3", "a"))
	assert.Equal(t, map[string]int{"put": 1, "swap": 2, "get": 1}, server.take())
}

func TestFreesGoAThousandAtATime(t *testing.T) {
	store, server := started(t)
	frees := make([]string, 1001)
	for i := range frees {
		frees[i] = strconv.Itoa(i)
	}
	for n, requests := range map[int]int{1000: 1, 1001: 2} {
		require.NoError(t, store.Swap(t.Context(), job, state.Swap{Old: []byte("1"), New: []byte("1"), Frees: frees[:n]}))
		assert.Equal(t, map[string]int{"swap": 1, "delete": requests}, server.take())
	}
}

func TestABlobThatWasPutIsNotAssumedOnceItIsFreed(t *testing.T) {
	address := testserver.S3(t)
	store := open(t, address)
	for name, freer := range map[string]state.Store{"own": store, "other": open(t, address)} {
		require.NoError(t, store.Put(t.Context(), name, "a", nil))
		require.NoError(t, freer.Swap(t.Context(), name, state.Swap{New: []byte("1"), Frees: []string{"a"}}))
		err := store.Swap(t.Context(), name, state.Swap{Old: []byte("1"), New: []byte("2"), Needs: []string{"a"}})
		assert.ErrorIs(t, err, state.ErrNotFound, name)
	}
}

func TestABlobWhosePutFailedIsNotAssumed(t *testing.T) {
	store, server := started(t)
	server.set(onFirst(1, "put", refuse(http.StatusBadRequest, "IncompleteBody")))
	require.Error(t, store.Put(t.Context(), job, "a", nil))
	assert.ErrorIs(t, swap(t, store, "1", "2", "a"), state.ErrNotFound)
}

func TestOnlyTheLatestPutsAreRemembered(t *testing.T) {
	store, server := started(t)
	for i := range 257 {
		require.NoError(t, store.Put(t.Context(), job, strconv.Itoa(i), nil))
	}
	require.NoError(t, swap(t, store, "1", "2", "1", "256"))
	assert.Zero(t, server.take()["list"])
	require.NoError(t, swap(t, store, "2", "3", "0"))
	assert.Equal(t, 1, server.take()["list"])
}
