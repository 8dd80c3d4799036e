package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAnUnlinkedFileIsReadFromDiskAfterEviction(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "state"))
	require.NoError(t, err)
	defer file.Close()
	data := make([]byte, 1<<20)
	_, err = file.Write(data)
	require.NoError(t, err)
	require.NoError(t, file.Sync())
	require.NoError(t, os.Remove(file.Name()))
	require.NoError(t, dropPages(file))
	if blocksToRead(t, file, data) == 0 {
		t.Skip("the temporary folder is not on a disk")
	}

	require.NoError(t, evict(unlinkedFiles(os.Getpid())))

	assert.Positive(t, blocksToRead(t, file, data))
}

func blocksToRead(t *testing.T, file *os.File, into []byte) int {
	var before, after unix.Rusage
	require.NoError(t, unix.Getrusage(unix.RUSAGE_SELF, &before))
	_, err := file.ReadAt(into, 0)
	require.NoError(t, err)
	require.NoError(t, unix.Getrusage(unix.RUSAGE_SELF, &after))
	return int(after.Inblock - before.Inblock)
}
