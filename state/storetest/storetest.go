// Package storetest checks that a state.Store keeps its contract.
package storetest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/state"
)

// Run tests a store. It uses job names of its own, so the store may be shared. A
// [state.RangeStore] gets further tests, one of them with a blob of over 64 MiB.
func Run(t *testing.T, store state.Store) {
	for name, test := range map[string]func(*testing.T, state.Store, string){
		"an unknown job is empty":    unknownJobIsEmpty,
		"blobs come back":            blobsComeBack,
		"swap compares":              swapCompares,
		"swap needs and frees blobs": swapNeedsAndFreesBlobs,
		"swap takes many names":      swapTakesManyNames,
		"one first swap wins":        oneFirstSwapWins,
		"one swap of many wins":      oneSwapOfManyWins,
		"any name is a job's to own": jobsAreApart,
	} {
		t.Run(name, func(t *testing.T) { test(t, store, rand.Text()) })
	}
	if ranged, ok := store.(rangeStore); ok {
		runRanges(t, ranged)
	}
}

func unknownJobIsEmpty(t *testing.T, store state.Store, job string) {
	_, err := store.Head(t.Context(), job)
	require.ErrorIs(t, err, state.ErrNotFound)
	_, err = store.Get(t.Context(), job, "a")
	require.ErrorIs(t, err, state.ErrNotFound)
	requireBlobs(t, store, job)
}

func blobsComeBack(t *testing.T, store state.Store, job string) {
	large := make([]byte, state.MaxBlob)
	_, _ = rand.Read(large) // It never fails.
	for name, want := range map[string][]byte{"small-1": {0, 0xff, '\n'}, "large-2": large, "empty-3": {}} {
		require.NoError(t, store.Put(t.Context(), job, name, []byte("replaced")))
		for range 2 {
			given := bytes.Clone(want)
			require.NoError(t, store.Put(t.Context(), job, name, given))
			clear(given)
		}
		got, err := store.Get(t.Context(), job, name)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got), "blob %s changed", name)
	}
	requireBlobs(t, store, job, "small-1", "large-2", "empty-3")
}

func swapNeedsAndFreesBlobs(t *testing.T, store state.Store, job string) {
	for _, name := range []string{"a", "b"} {
		require.NoError(t, store.Put(t.Context(), job, name, []byte(name)))
	}
	head := []byte("head")
	require.ErrorIs(t, store.Swap(t.Context(), job, state.Swap{New: head, Needs: []string{"a", "c"}, Frees: []string{"b"}}), state.ErrNotFound)
	require.ErrorIs(t, store.Swap(t.Context(), job, state.Swap{Old: head, New: head, Needs: []string{"c"}, Frees: []string{"b"}}), state.ErrConflict)
	requireBlobs(t, store, job, "a", "b")

	require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: head, Needs: []string{"a"}, Frees: []string{"c", "b"}}))
	requireHead(t, store, job, "head")
	requireBlobs(t, store, job, "a")
	_, err := store.Get(t.Context(), job, "b")
	require.ErrorIs(t, err, state.ErrNotFound)
}

func swapCompares(t *testing.T, store state.Store, job string) {
	first, second := []byte("\x00\xfffirst"), []byte("second")
	require.ErrorIs(t, store.Swap(t.Context(), job, state.Swap{Old: first, New: second}), state.ErrConflict)
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: first}))
	require.ErrorIs(t, store.Swap(t.Context(), job, state.Swap{New: second}), state.ErrConflict)
	require.ErrorIs(t, store.Swap(t.Context(), job, state.Swap{Old: []byte("\x00\xffFIRST"), New: second}), state.ErrConflict)
	requireHead(t, store, job, string(first))
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{Old: first, New: second}))
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{Old: second, New: second}))
	requireHead(t, store, job, "second")
	requireBlobs(t, store, job)
}

func swapTakesManyNames(t *testing.T, store state.Store, job string) {
	frees := make([]string, 2500)
	for i := range frees {
		frees[i] = "blob-" + strconv.Itoa(i)
	}
	for _, name := range []string{"kept", frees[0], frees[1234], frees[2499]} {
		require.NoError(t, store.Put(t.Context(), job, name, []byte("x")))
	}
	require.ErrorIs(t, store.Swap(t.Context(), job, state.Swap{New: []byte("head"), Needs: frees}), state.ErrNotFound)
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: []byte("head"), Needs: []string{"kept", "kept"}, Frees: frees}))
	requireBlobs(t, store, job, "kept")
}

func oneFirstSwapWins(t *testing.T, store state.Store, job string) {
	outcomes := make([]error, 4)
	var group sync.WaitGroup
	for i := range outcomes {
		group.Go(func() { outcomes[i] = store.Swap(t.Context(), job, state.Swap{New: []byte(strconv.Itoa(i))}) })
	}
	group.Wait()
	winner := slices.Index(outcomes, nil)
	require.NotEqual(t, -1, winner, "no swap won: %v", outcomes)
	requireHead(t, store, job, strconv.Itoa(winner))
	for _, err := range slices.Delete(outcomes, winner, winner+1) {
		require.ErrorIs(t, err, state.ErrConflict)
	}
}

func oneSwapOfManyWins(t *testing.T, store state.Store, job string) {
	const writers, increments = 4, 10
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: []byte("0")}))
	var group errgroup.Group
	group.SetLimit(writers)
	for range writers * increments {
		group.Go(func() error {
			for {
				old, err := store.Head(t.Context(), job)
				n, malformed := strconv.Atoi(string(old))
				if err = errors.Join(err, malformed); err == nil {
					err = store.Swap(t.Context(), job, state.Swap{Old: old, New: []byte(strconv.Itoa(n + 1))})
				}
				if !errors.Is(err, state.ErrConflict) {
					return err
				}
			}
		})
	}
	require.NoError(t, group.Wait())
	requireHead(t, store, job, strconv.Itoa(writers*increments))
}

func jobsAreApart(t *testing.T, store state.Store, job string) {
	jobs := []string{job, job + " ", job + "/blobs", job + "/..", job + "*", job + "}:head", job + " 热搜", job + "';--", "../" + job}
	for i, name := range jobs {
		require.NoError(t, store.Swap(t.Context(), name, state.Swap{New: []byte(name)}))
		require.NoError(t, store.Put(t.Context(), name, strconv.Itoa(i), []byte("x")))
	}
	for i, name := range jobs {
		requireHead(t, store, name, name)
		requireBlobs(t, store, name, strconv.Itoa(i))
	}

	require.NoError(t, store.Put(t.Context(), job+" with no head", "a", []byte("x")))
	listed, err := store.Jobs(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, jobs, slices.DeleteFunc(listed, func(name string) bool { return !strings.Contains(name, job) }))
}

func requireHead(t *testing.T, store state.Store, job, want string) {
	t.Helper()
	head, err := store.Head(t.Context(), job)
	require.NoError(t, err)
	require.Equal(t, want, string(head))
}

func requireBlobs(t *testing.T, store state.Store, job string, want ...string) {
	t.Helper()
	names, err := store.List(t.Context(), job)
	require.NoError(t, err)
	assert.ElementsMatch(t, want, names)
}
