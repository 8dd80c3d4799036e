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

func TestOnlyMemoryItselfIsNotDurable(t *testing.T) {
	assert.False(t, state.Durable(nil))
	assert.False(t, state.Durable(state.Memory()))
	assert.True(t, state.Durable(struct{ state.Store }{state.Memory()}))
	assert.True(t, state.Durable(state.Dir(t.TempDir())))
}
