package file_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// inFolder moves the test to a new folder of files, and returns a configuration
// with a checkpoint of its own.
func inFolder(t *testing.T, files map[string]string) stream.Config {
	t.Chdir(t.TempDir())
	for name, text := range files {
		add(t, name, text)
	}
	return stream.Config{Checkpoint: state.Dir(t.TempDir())}
}

// add appends text to a file, which it creates if need be.
func add(t *testing.T, name, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	f, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(t, err)
	defer f.Close()
	_, err = f.WriteString(text)
	require.NoError(t, err)
}

func read(t *testing.T, config stream.Config, patterns ...string) []string {
	t.Helper()
	return linestest.Start(t, file.Read(patterns...), config).Finish()
}

func numbered(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprint("line ", i))
	}
	return lines
}

func TestPatterns(t *testing.T) {
	inFolder(t, map[string]string{
		"in/a.txt": "a", "in/b.txt": "b\n", "in/c.log": "c\n", "in/empty": "", "in/deep/d.txt": "d\n",
		"in/.e.txt": "e\n", "in/_f.txt": "f\n", "g[1].txt": "g\n", "g1.txt": "not g\n",
	})
	for patterns, want := range map[string][]string{
		"in/b.txt in/a.txt":           {"b", "a"},
		"in/*.txt":                    {"a", "b"},
		"in":                          {"a", "b", "c"},
		"in/*":                        {"a", "b", "c", "d"},
		"in/.e.txt in/_*":             {"e", "f"},
		"g[1].txt":                    {"g"},
		"in/b.txt in ./in/../in/*txt": {"b", "a", "c"},
		"in/empty":                    nil,
	} {
		assert.Equal(t, want, read(t, stream.Config{}, strings.Fields(patterns)...), patterns)
	}
}

func TestMistakesFailAtOnce(t *testing.T) {
	inFolder(t, map[string]string{"a.txt": "a\n"})
	for message, src := range map[string]*file.Source{
		`no file matches "b.txt"`:      file.Read("a.txt", "b.txt"),
		`no file matches "*.log"`:      file.Read("*.log"),
		`no file matches "inbx"`:       file.Follow("inbx"),
		`no file matches "inbx/*.log"`: file.Follow("inbx/*.log"),
		`"[a" is neither a path`:       file.Read("[a"),
		"nothing to read":              file.Read(),
		`unknown encoding "klingon"`:   file.Read("a.txt").WithEncoding("klingon"),
		assert.AnError.Error():         file.Reader(iotest.ErrReader(assert.AnError)),
	} {
		_, err := linestest.Start(t, src, stream.Config{}).Wait()
		assert.ErrorContains(t, err, message)
	}
}

func TestABadLineStopsTheJobAndSaysWhere(t *testing.T) {
	good := strings.Repeat("good\r\n", 100_000)
	for _, tc := range []struct {
		bad, message string
		kind         error
	}{
		{"caf\xe9\n", ", line 100001, byte 600003: invalid text: not UTF-8;", file.ErrInvalidText},
		{strings.Repeat("x", 5000), ", line 100001, byte 600000: line too long: over 100 bytes;", file.ErrTooLong},
	} {
		inFolder(t, map[string]string{"a.txt": good + tc.bad})
		for name, src := range map[string]*file.Source{
			`a.txt"`:     file.Read("a.txt"),
			"the reader": file.Reader(strings.NewReader(good + tc.bad)),
		} {
			_, err := linestest.Start(t, src.WithMaxLine(100), stream.Config{}).Wait()
			require.ErrorIs(t, err, tc.kind)
			assert.ErrorContains(t, err, name+tc.message)
		}
	}
}

func TestLineNumbersCountFromTheStartAfterResuming(t *testing.T) {
	config := inFolder(t, map[string]string{"a": "1\n2\n"})
	read(t, config, "a")
	add(t, "a", "3\n\xc8\xc8\xcb\xd1\n")
	_, err := linestest.Start(t, file.Read("a"), config).Wait()
	require.ErrorContains(t, err, "line 4, byte 6")

	got := linestest.Start(t, file.Read("a").WithEncoding("gbk"), config).Finish()
	assert.Equal(t, []string{"3", "热搜"}, got, "the advice in the message works")
}

func TestResumes(t *testing.T) {
	config := inFolder(t, map[string]string{"in/a": "a1\r", "in/b": "\xff\xfeb\x00\n\x00"})
	assert.Equal(t, []string{"a1", "b"}, read(t, config, "in"))
	assert.Empty(t, read(t, config, "in"))

	add(t, "in/a", "\na2\r\n")
	add(t, "in/b", "B\x00\n\x00")
	add(t, "in/c", "c\n")
	assert.Equal(t, []string{"c"}, read(t, config, "in/c"))
	assert.Equal(t, []string{"a2", "B"}, read(t, config, "in"))
}

func TestALastLineMayGetItsEndingButNoMoreText(t *testing.T) {
	config := inFolder(t, map[string]string{"in/a": "a1", "in/b": "\xff\xfeb\x00", "in/c": "\xef\xbb\xbf"})
	assert.Equal(t, []string{"a1", "b"}, read(t, config, "in"))
	add(t, "in/a", "\r\na2")
	add(t, "in/b", "\n\x00B\x00")
	add(t, "in/c", "c")
	assert.Equal(t, []string{"a2", "B", "c"}, read(t, config, "in"))

	add(t, "in/a", "3\n")
	job := stream.NewJob("test", config)
	job.Read("in", file.Read("in")).Print(1)
	assert.Regexp(t, `a", byte 6: a last line .* has since grown; put a line ending there`, job.Run(t.Context()))

	require.NoError(t, os.WriteFile("in/a", []byte("a1\r\na2\n3\n"), 0o600))
	assert.Equal(t, []string{"3"}, read(t, config, "in"))
}

func TestAReplacedFileIsReadFromItsStart(t *testing.T) {
	header := strings.Repeat("#", 5000)
	for name, text := range map[string]string{
		"shorter":     "new\n",
		"longer":      "new\n" + header + "\nold\n",
		"same header": header + "\nnew\nmore\n",
	} {
		t.Run(name, func(t *testing.T) {
			config := inFolder(t, map[string]string{"a": header + "\nold\n"})
			read(t, config, "a")
			require.NoError(t, os.WriteFile("a", []byte(text), 0o600))
			job := linestest.Start(t, file.Read("a"), config)
			assert.Equal(t, strings.Fields(text), job.Finish())
			assert.Contains(t, job.Log(), "replaced or truncated")
		})
	}
}

func TestRotatedFilesAreNotCountedTwice(t *testing.T) {
	config := inFolder(t, map[string]string{"log": "new\n", "log.1": "old\n"})
	read(t, config, "log*")
	add(t, "log", "late\n")
	require.NoError(t, os.Rename("log.1", "log.2"))
	require.NoError(t, os.Rename("log", "log.1"))
	add(t, "log", "newest\n")
	assert.ElementsMatch(t, []string{"newest", "late"}, read(t, config, "log*"))
	assert.Empty(t, read(t, config, "log*"))
}

func TestACopyIsNewInput(t *testing.T) {
	config := inFolder(t, map[string]string{"in/a": "same\n"})
	read(t, config, "in")
	add(t, "in/b", "same\n")
	assert.Equal(t, []string{"same"}, read(t, config, "in"))
}

// positionSpy notes the positions that a run starts with.
type positionSpy struct {
	*file.Source
	positions map[string]stream.Position
}

func (s *positionSpy) Read(ctx context.Context, feed *stream.Feed[string]) error {
	s.positions = feed.Positions()
	return s.Source.Read(ctx, feed)
}

func TestRemovedFilesAreForgotten(t *testing.T) {
	config := inFolder(t, map[string]string{"in/a": "a\n", "in/b": "b\n"})
	read(t, config, "in")
	require.NoError(t, os.Remove("in/a"))
	read(t, config, "in")

	spy := &positionSpy{Source: file.Read("in")}
	linestest.Start(t, spy, config).Finish()
	assert.Len(t, spy.positions, 1)
}

func TestReplaysAnUnfinishedBatch(t *testing.T) {
	want := numbered(100_000)
	for _, name := range []string{"in/a", "in/renamed"} {
		config := inFolder(t, map[string]string{"in/a": strings.Join(want, "\r\n") + "\r\n"})
		linestest.Crash(t, file.Read("in"), config)
		add(t, "in/a", "later")
		require.NoError(t, os.Rename("in/a", name))
		assert.Equal(t, append(want, "later"), read(t, config, "in"))
		assert.Empty(t, read(t, config, "in"))
	}
}

func TestReplayRefusesOtherBytes(t *testing.T) {
	config := inFolder(t, map[string]string{"a": "old\n"})
	linestest.Crash(t, file.Read("a"), config)
	require.NoError(t, os.WriteFile("a", []byte("new\n"), 0o600))
	got, err := linestest.Start(t, file.Read("a"), config).Wait()
	assert.Empty(t, got)
	assert.ErrorContains(t, err, "put that file back")
}

func TestAReadersUnfinishedBatchIsSaved(t *testing.T) {
	config := inFolder(t, nil)
	linestest.Crash(t, file.Reader(strings.NewReader("a\nb\n")), config)
	assert.Equal(t, []string{"a", "b", "c"}, linestest.Start(t, file.Reader(strings.NewReader("c")), config).Finish())
}

func TestStopDoesNotWaitForABlockedReader(t *testing.T) {
	src, dst := io.Pipe()
	defer dst.Close()
	job := linestest.Start(t, file.Reader(src), stream.Config{})
	fmt.Fprint(dst, "a\nquiet")
	assert.Equal(t, []string{"a", "quiet"}, job.Stop())
}
