//go:build unix

package file_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/source/file"
)

func TestNamedPipe(t *testing.T) {
	config := inFolder(t, nil)
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	for _, src := range []*file.Source{file.Read("pipe"), file.Follow("pipe")} {
		job := linestest.Start(t, src, config)
		add(t, "pipe", "a\nb")
		assert.Equal(t, []string{"a", "b"}, job.Finish())
	}
}

func TestStopDoesNotWaitForAPipesWriter(t *testing.T) {
	config := inFolder(t, map[string]string{"a": "a\n"})
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	job := linestest.Start(t, file.Read("a", "pipe"), config)
	job.Await("a")
	assert.Equal(t, []string{"a"}, job.Stop())
}

func TestLinksLeadToOneFile(t *testing.T) {
	config := inFolder(t, map[string]string{"in/a": "a\n"})
	require.NoError(t, os.Symlink("a", "in/current"))
	require.NoError(t, os.Symlink("gone", "in/dangling"))
	assert.Equal(t, []string{"a"}, read(t, config, "in"))
}

func TestFollowCountsEachLineOnceThroughRotations(t *testing.T) {
	config := inFolder(t, map[string]string{"log": "", "log.1": ""})
	job := linestest.Start(t, file.Follow("log*"), config)
	want := numbered(8)
	for i := 0; i < len(want); i += 2 {
		add(t, "log", want[i]+"\n")
		job.Await(want[i])
		add(t, "log", want[i+1]+"\n")
		require.NoError(t, os.Rename("log.1", "log.2"))
		require.NoError(t, os.Rename("log", "log.1"))
	}
	job.Await(want[len(want)-1])
	assert.ElementsMatch(t, want, job.Stop())
}
