//go:build unix

package file_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/stream"
)

// These files are named or begin like those of a rotation, and are nothing of the kind.

func TestFilesThatAreOnlyNamedLikeGenerationsAreNotRead(t *testing.T) {
	for _, source := range []*file.Source{file.Read("export.csv"), file.Follow("export.csv")} {
		following(t, source, func(r *rig) {
			var want []string
			for day := range 3 {
				row := fmt.Sprint("day ", day)
				r.write(fmt.Sprintf("export-2026030%d.csv", day), row)
				r.write(fmt.Sprintf("export.%d.csv", day), "not asked for")
				r.write("export.csv.tmp", row)
				r.move("export.csv.tmp", "export.csv")
				want = append(want, row)
				assert.Equal(t, want, r.finish())
			}
			assert.Contains(t, r.logged(), "nothing shows a rotation")
		})
	}
}

func TestOldGenerationsStayUnreadWhenTheirLogIsMade(t *testing.T) {
	following(t, file.Follow("*.log"), func(r *rig) {
		r.write("app.log.1", "old")
		r.start()
		r.write("app.log", "new")
		r.expect("new")
	})
}

func TestLinksThatPickFilesOutOfAFolder(t *testing.T) {
	config := inFolder(t, map[string]string{"all/part-1": "1\n", "picked/_": ""})
	require.NoError(t, os.Symlink("../all/part-1", "picked/part-1"))
	assert.Equal(t, []string{"1"}, read(t, config, "picked"))
	for _, n := range []string{"2", "3", "4"} {
		add(t, "all/part-"+n, n+"\n")
	}
	require.NoError(t, os.Remove("picked/part-1"))
	require.NoError(t, os.Symlink("../all/part-3", "picked/part-3"))
	assert.Equal(t, []string{"3"}, read(t, config, "picked"))
}

func TestAFileThatIsReplacedThroughATemporaryOne(t *testing.T) {
	following(t, file.Follow("t.csv"), func(r *rig) {
		r.write("t.csv", numbered(500)...)
		r.start()
		next := append(numbered(200), "new")
		r.write("t.csv.tmp", next...)
		r.pass(time.Second)
		r.move("t.csv.tmp", "t.csv")
		r.expect(append(numbered(500), next...)...)
	})
}

func TestAnArchiveThatOnlyBeginsLikeTheFileBesideIt(t *testing.T) {
	for _, source := range []*file.Source{file.Read("."), file.Follow(".")} {
		following(t, source, func(r *rig) {
			r.write("big.csv", numbered(1000)...)
			add(t, "big.csv.gz", gzipped(text(numbered(3000))))
			r.expect(append(numbered(1000), numbered(3000)...)...)
		})
	}
}

func TestAFileThatIsDeliveredAgainIsReadAgain(t *testing.T) {
	config := inFolder(t, map[string]string{"in/job": "sku1,+1\n"})
	assert.Len(t, read(t, config, "in"), 1)
	require.NoError(t, os.Remove("in/job"))
	assert.Empty(t, read(t, config, "in"))
	add(t, "in/job", "sku1,+1\n")
	assert.Len(t, read(t, config, "in"), 1)
}

func TestALaterFileOfTheSameNameInAnotherFolder(t *testing.T) {
	following(t, file.Follow("*/status"), func(r *rig) {
		r.write("1/status", "OK")
		r.start()
		require.NoError(t, os.RemoveAll("1"))
		r.pass(2 * time.Second)
		r.write("2/status", "OK", "second")
		r.expect("OK", "OK", "second")
	})
}

func TestANewFileWithTheSameHeaderIsNotTheOldOne(t *testing.T) {
	bothWays(t, file.Follow("a.csv"), func(r *rig, pause, _ func()) {
		r.write("a.csv", "id")
		r.start()
		pause()
		r.write("a.csv", "1")
		r.move("a.csv", "a_old.csv")
		r.write("a.csv", "id", "2")
		r.expect("id", "1", "id", "2")
	})
}

func TestAFileThatIsCorrectedInAnEditorIsTheSameOne(t *testing.T) {
	config := inFolder(t, map[string]string{"a": "one\n"})
	read(t, config, "a")
	add(t, "a", "caf\xe9\n")
	require.NoError(t, os.Rename("a", "a.bak"))
	add(t, "a", "one\ncafé\n")
	assert.Equal(t, []string{"café"}, read(t, config, "a"))
}

func TestAFileThatIsPutAsideForALongerVersionIsTheSameOne(t *testing.T) {
	config := inFolder(t, map[string]string{"a": "one\n"})
	read(t, config, "a")
	for _, text := range []string{"one\ntwo\n", "one\ntwo\nthree\n"} {
		require.NoError(t, os.Rename("a", "a.old"))
		add(t, "a", text)
		assert.Len(t, read(t, config, "a"), 1)
	}
}

func TestARotatedLogExcusesOnlyItsOwnPattern(t *testing.T) {
	config := inFolder(t, map[string]string{"app.log": "a\n", "other": ""})
	read(t, config, "app.log", "other")
	require.NoError(t, os.Rename("app.log", "app.log.1"))
	assert.Empty(t, read(t, config, "app.log", "other"))
	require.NoError(t, os.Remove("other"))
	_, err := linestest.Start(t, file.Read("app.log", "other"), config).Wait()
	assert.ErrorContains(t, err, `no file matches "other"`)
}

func refusePoison(line string) string {
	if line == "POISON" {
		panic(line)
	}
	return line
}

func TestABadLineOfAnEarlierGenerationIsKnownByItsOwnFile(t *testing.T) {
	config := inFolder(t, map[string]string{"app.log": "a\n"})
	read(t, config, "app.log")
	add(t, "app.log", "b\nPOISON\n\xff\n")
	require.NoError(t, os.Rename("app.log", "app.log.1"))
	add(t, "app.log", "ccc\nGOOD\n")
	var good, dead []string
	run := func() error {
		job := stream.NewJob("test", config)
		lines, rejected := job.TryRead("in", file.Read("app.log"))
		lines.Map(refusePoison).
			ForEachBatch(func(_ context.Context, b stream.Batch[string]) error { good = append(good, b.Records...); return nil })
		rejected.Map(func(d stream.DeadLetter) string { return fmt.Sprint(filepath.Base(d.Partition), " ", d.Offset) }).
			ForEachBatch(func(_ context.Context, b stream.Batch[string]) error { dead = append(dead, b.Records...); return nil })
		return job.Run(t.Context())
	}
	hint := regexp.MustCompile(`--partition '?([^' ]+)'? --offset (\d+)`).FindStringSubmatch(fmt.Sprint(run()))
	require.NotNil(t, hint)
	offset, err := strconv.ParseInt(hint[2], 10, 64)
	require.NoError(t, err)
	skip(t, config, checkpoint.Skip{Partition: hint[1], From: offset, Until: offset + 1})
	require.NoError(t, run())
	assert.Equal(t, []string{"b", "ccc", "GOOD"}, good)
	assert.Equal(t, []string{"app.log.1 11"}, dead)
}

func TestAnEarlierGenerationDoesNotHoldEventTimeBack(t *testing.T) {
	following(t, file.Follow("."), func(r *rig) {
		r.write("app.log", "a")
		r.start()
		r.move("app.log", "app.log.1")
		r.write("app.log", "b")
		r.poll()
		assert.True(t, slices.EqualFunc(r.job.Status().Partitions, []string{"app.log"}, func(p stream.PartitionStatus, name string) bool {
			return filepath.Base(p.Name) == name
		}), "%v", r.job.Status().Partitions)
		r.expect("a", "b")
	})
}

// skip does what `weir skip` does.
func skip(t *testing.T, config stream.Config, records checkpoint.Skip) {
	job, err := admin.OpenJob(t.Context(), config.Checkpoint, "test", slog.Default())
	require.NoError(t, err)
	edit := job.Edit()
	require.NoError(t, edit.Skip("in", records))
	_, err = edit.Apply(t.Context(), time.Now())
	require.NoError(t, err)
}
