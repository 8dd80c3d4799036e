package file_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/source/file"
)

func TestFollowWaitsForTheLineEnding(t *testing.T) {
	config := inFolder(t, map[string]string{"log": "a\nhel"})
	job := linestest.Start(t, file.Follow("log"), config)
	job.Await("a")
	add(t, "log", "lo\nwor")
	job.Await("hello")
	assert.Equal(t, []string{"a", "hello"}, job.Stop())

	add(t, "log", "ld")
	config.Once = true
	assert.Equal(t, []string{"world"}, linestest.Start(t, file.Follow("log"), config).Finish())
}

func TestFollowFindsNewFiles(t *testing.T) {
	for _, pattern := range []string{"in", "in/*.txt", "*/*.txt"} {
		config := inFolder(t, map[string]string{"in/_unfinished.txt": "a\n"})
		job := linestest.Start(t, file.Follow(pattern), config)
		job.AwaitLog("found no files")
		require.NoError(t, os.Rename("in/_unfinished.txt", "in/a.txt"))
		job.Await("a")
		add(t, "in/b.txt", "b\n")
		job.Await("b")
		assert.Equal(t, []string{"a", "b"}, job.Stop())
	}
}

func TestFollowSurvivesTruncationAndRemoval(t *testing.T) {
	config := inFolder(t, map[string]string{"log": "first\n"})
	job := linestest.Start(t, file.Follow("log"), config)
	job.Await("first")
	require.NoError(t, os.WriteFile("log", []byte("the second\n"), 0o600))
	job.Await("the second")
	require.NoError(t, os.Remove("log"))
	add(t, "log", "third\n")
	job.Await("third")
	assert.Equal(t, []string{"first", "the second", "third"}, job.Stop())
	assert.Contains(t, job.Log(), "replaced or truncated")
}

func TestARotatedFileIsReadToItsEnd(t *testing.T) {
	config := inFolder(t, map[string]string{"app.log": "a\n", "another.log": "a\nnot asked for\n"})
	job := linestest.Start(t, file.Follow("app.log"), config)
	job.Await("a")
	assert.Equal(t, []string{"a"}, job.Stop())

	add(t, "app.log", "b\n")
	require.NoError(t, os.Rename("app.log", "app.log.1"))
	add(t, "app.log", "c\n")
	config.Once = true
	assert.Equal(t, []string{"b", "c"}, linestest.Start(t, file.Follow("app.log"), config).Finish())
	assert.Empty(t, linestest.Start(t, file.Follow("app.log"), config).Finish())
}
