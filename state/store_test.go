package state_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/storetest"
)

func TestMemory(t *testing.T) { storetest.Run(t, state.Memory()) }

func TestFake(t *testing.T) { storetest.Run(t, state.Fake()) }

func TestDir(t *testing.T) { storetest.Run(t, state.Dir(filepath.Join(t.TempDir(), "not", "yet"))) }

func TestDirKeepsEveryJobInsideItsFolder(t *testing.T) {
	root := t.TempDir()
	for _, job := range []string{"..", ".", "../escape"} {
		require.NoError(t, state.Dir(filepath.Join(root, "store")).Swap(t.Context(), job, state.Swap{New: []byte("head")}))
	}
	entries, err := os.ReadDir(root)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestMemoryIsNotDurableEvenIfItIsWrapped(t *testing.T) {
	assert.False(t, state.Durable(nil))
	assert.False(t, state.Durable(state.Memory()))
	assert.False(t, state.Durable(struct{ state.Store }{state.Memory()}))
	assert.True(t, state.Durable(state.Fake()))
	assert.True(t, state.Durable(struct{ state.Store }{state.Fake()}))
	assert.True(t, state.Durable(state.Dir(t.TempDir())))
}

func TestDirRefusesAHeadThatIsMissingOrNotAlone(t *testing.T) {
	folder := t.TempDir()
	store, stray := state.Dir(folder), filepath.Join(folder, "job", "head", "current-STRAY")
	require.NoError(t, store.Swap(t.Context(), "job", state.Swap{New: []byte("head")}))
	markers, err := filepath.Glob(filepath.Join(folder, "job", "head", "current-*"))
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(stray, nil, 0o600))
	_, err = store.Head(t.Context(), "job")
	require.ErrorContains(t, err, "several heads")
	require.NoError(t, os.Remove(markers[0]))
	_, err = store.Head(t.Context(), "job")
	require.ErrorContains(t, err, "a file is missing")
	assert.NotErrorIs(t, err, state.ErrNotFound)
}
