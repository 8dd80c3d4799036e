package sink_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/sink"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func contents(t *testing.T, folder string) (files []string) {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		require.NoError(t, err)
		files = append(files, string(data))
	}
	return files
}

func TestEachBatchIsSavedOnceThroughACrash(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	h := streamtest.New(stream.Config{})
	in := h.Input[int]()
	h.Deploy(func(job *stream.Job) {
		job.Read("in", in).Write("files", sink.TextFiles(filepath.Join(folder, "n"), ".txt", strconv.Itoa))
	})
	in.Add(1, 2)
	require.NoError(t, h.CrashBeforeCommit())
	saved, err := filepath.Glob(filepath.Join(folder, "n-1000-000000001-*.txt"))
	require.NoError(t, err)
	require.Len(t, saved, 1)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "."+filepath.Base(saved[0])+".draft"), []byte("half"), 0o600))

	require.NoError(t, h.Tick())
	in.Add(3)
	require.NoError(t, h.Stop())
	assert.Equal(t, []string{"1\n2\n", "", "3\n"}, contents(t, folder))
}

// A halfway sink fails after it has written something.
type halfway struct{ io.Writer }

func (h halfway) Write(context.Context, stream.Batch[int]) error {
	_, _ = io.WriteString(h.Writer, "half")
	return assert.AnError
}

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	folder := t.TempDir()
	files := sink.Files(filepath.Join(folder, "n"), "", func(w io.Writer) stream.Sink[int] { return halfway{w} })
	require.ErrorIs(t, files.Write(t.Context(), stream.Batch[int]{Time: time.Unix(1, 0)}), assert.AnError)
	assert.Empty(t, contents(t, folder))
}
