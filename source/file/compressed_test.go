package file_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/stream"
)

var compressors = map[string]func(string) string{"a.gz": gzipped, "a.zst": zstded}

func TestCompressedFilesResumeAfterACrashInTheirMiddle(t *testing.T) {
	want := append(numbered(300_000), strings.Repeat("long", 1<<20), strings.Repeat("longer", 1<<20), "last")
	for name, compress := range compressors {
		config := inFolder(t, map[string]string{name: compress(strings.Join(want, "\r\n"))})
		config.Budget = 1 << 10
		unfinished := linestest.Crash(t, file.Read(name), config)
		require.Less(t, len(unfinished), len(want))
		require.True(t, assert.ObjectsAreEqual(want, read(t, config, name)), name)
		assert.Empty(t, read(t, config, name))

		add(t, name, compress("\nappended\n"))
		assert.Equal(t, []string{"appended"}, read(t, config, name))
	}
}

func TestACompressedFileThatIsStillBeingWritten(t *testing.T) {
	want := numbered(100_000)
	for name, compress := range compressors {
		following(t, file.Follow("."), func(r *rig) {
			data := compress(text(want))
			add(t, name, data[:len(data)/2])
			r.start()
			r.pass(10 * time.Second)
			assert.Equal(t, 1, strings.Count(r.logged(), "cut short"))
			add(t, name, data[len(data)/2:])
			r.pass(time.Second)
			require.True(t, assert.ObjectsAreEqual(want, r.finish()), name)
		})
	}
}

func TestABrokenArchiveStopsTheJobUntilItIsExcluded(t *testing.T) {
	for name, compress := range compressors {
		whole := compress(text(numbered(1000)))
		for message, data := range map[string]string{"cut short": whole[:len(whole)-3], "damaged": whole[:len(whole)-1] + "?"} {
			config := inFolder(t, map[string]string{"in/" + name: data, "in/b": "b\n"})
			_, err := linestest.Start(t, file.Read("in"), config).Wait()
			assert.Regexp(t, name+`".* its compressed data is `+message+`.*WithExclude`, err)
			assert.Equal(t, []string{"b"}, linestest.Start(t, file.Read("in").WithExclude(name), config).Finish())
		}
	}
}

func TestTheRestOfALogIsReadFromAnArchiveOfAnyKindOnceThatIsWhole(t *testing.T) {
	const log = "one\ntwo\nthree\n"
	bzipped := "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x08\x7b\x7d\xd7\x00\x00\x04\xc1\x80\x00\x10\x02\x41\x94\x80\x20\x00\x31\x0c\x08\x21\xa3\xd4\xc8\x85\x47\x32\x38\xa8\xf1\x77\x24\x53\x85\x09\x00\x87\xb7\xdd\x70"
	for ext, data := range map[string]string{".gz": gzipped(log), ".zst": zstded(log), ".xz": xzed(log), ".bz2": bzipped} {
		config := inFolder(t, map[string]string{"app.log": "one\n"})
		assert.Equal(t, []string{"one"}, read(t, config, "app.log"))
		require.NoError(t, os.Remove("app.log"))
		add(t, "app.log.1"+ext, data)
		assert.Equal(t, []string{"two", "three"}, read(t, config, "app.log"), ext)

		for n := 10; n < len(data); n++ {
			require.NoError(t, os.WriteFile("part", []byte(data[:n]), 0o600))
			_, err := linestest.Start(t, file.Read("part"), stream.Config{}).Wait()
			assert.ErrorContains(t, err, "cut short", "%d bytes of %s", n, ext)
		}
	}
}

func TestABadLineInAnArchiveSaysWhere(t *testing.T) {
	config := inFolder(t, map[string]string{"a.gz": gzipped(strings.Repeat("good\n", 100_000) + "caf\xe9\n")})
	_, err := linestest.Start(t, file.Read("a.gz"), config).Wait()
	assert.ErrorContains(t, err, `a.gz", line 100001, byte 500003: invalid text`)
}

func TestExcludedFilesAreLeftOutUnlessTheyWereBegun(t *testing.T) {
	following(t, file.Follow("in").WithExclude("*.gz").WithExclude("in/b*"), func(r *rig) {
		r.write("in/a", "a")
		r.write("in/b", "b")
		add(t, "in/c.gz", gzipped("c\n"))
		r.expect("a")
		r.write("in/a", "rest")
		require.NoError(t, os.Rename("in/a", "in/a.1"))
		r.compress("in/a.1")
		r.expect("a", "rest")
	})
}
