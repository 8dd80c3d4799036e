package storetest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/state"
)

type rangeStore interface {
	state.Store
	state.RangeStore
}

func runRanges(t *testing.T, store rangeStore) {
	for name, test := range map[string]func(*testing.T, rangeStore, string){
		"ranges come back":                 rangesComeBack,
		"a range past the end is damage":   rangePastTheEndIsDamage,
		"a range of no blob is not found":  rangeOfNoBlobIsNotFound,
		"a large blob is read in parallel": largeBlobIsReadInParallel,
	} {
		t.Run(name, func(t *testing.T) { test(t, store, rand.Text()) })
	}
}

type span struct{ offset, length int }

func rangesComeBack(t *testing.T, store rangeStore, job string) {
	const digits = "0123456789"
	require.NoError(t, store.Put(t.Context(), job, "a", []byte(digits)))
	for _, s := range []span{{0, 10}, {0, 1}, {3, 4}, {9, 1}, {0, 0}, {10, 0}} {
		room := bytes.Repeat([]byte("-"), s.length+1)
		require.NoError(t, store.GetRange(t.Context(), job, "a", int64(s.offset), room[:s.length]), "%+v", s)
		assert.Equal(t, digits[s.offset:][:s.length]+"-", string(room))
	}
}

func rangePastTheEndIsDamage(t *testing.T, store rangeStore, job string) {
	for name, blob := range map[string]string{"ten": "0123456789", "empty": ""} {
		require.NoError(t, store.Put(t.Context(), job, name, []byte(blob)))
		for _, s := range []span{{0, len(blob) + 1}, {len(blob) / 2, 6}, {len(blob), 1}, {1000, 1}} {
			err := store.GetRange(t.Context(), job, name, int64(s.offset), make([]byte, s.length))
			assert.ErrorIs(t, err, state.ErrCorrupt, "%+v of %s", s, name)
		}
	}
}

func rangeOfNoBlobIsNotFound(t *testing.T, store rangeStore, job string) {
	require.ErrorIs(t, store.GetRange(t.Context(), job, "a", 0, make([]byte, 1)), state.ErrNotFound)
	require.NoError(t, store.Put(t.Context(), job, "a", []byte("x")))
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: []byte("head"), Frees: []string{"a"}}))
	require.ErrorIs(t, store.GetRange(t.Context(), job, "a", 0, make([]byte, 1)), state.ErrNotFound)
}

func largeBlobIsReadInParallel(t *testing.T, store rangeStore, job string) {
	const readers, part = 16, 4<<20 + 1001
	want := make([]byte, readers*part)
	_, _ = rand.Read(want) // It never fails.
	require.NoError(t, store.Put(t.Context(), job, "large", want))
	var group errgroup.Group
	for offset := 0; offset < len(want); offset += part {
		group.Go(func() error {
			got := make([]byte, part)
			err := store.GetRange(t.Context(), job, "large", int64(offset), got)
			if err == nil && !bytes.Equal(want[offset:][:part], got) {
				err = fmt.Errorf("the range at %d changed", offset)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.NoError(t, store.Swap(t.Context(), job, state.Swap{New: []byte("head"), Frees: []string{"large"}}))
}
