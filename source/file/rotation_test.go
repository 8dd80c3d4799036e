//go:build unix

package file_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/source/file"
)

// bothWays runs a test with a job that runs throughout, and with one that is down
// between each pause and the next start.
func bothWays(t *testing.T, source *file.Source, test func(r *rig, pause, resume func())) {
	t.Run("running", func(t *testing.T) {
		following(t, source, func(r *rig) { test(r, func() {}, r.poll) })
	})
	t.Run("stopped", func(t *testing.T) {
		following(t, source, func(r *rig) { test(r, r.stop, r.start) })
	})
	t.Run("killed", func(t *testing.T) {
		following(t, source, func(r *rig) { test(r, func() { r.kill(1) }, r.start) })
	})
}

func TestARepointedLinkLosesNothing(t *testing.T) {
	for _, unseen := range []int{0, 2} {
		bothWays(t, file.Follow("app.log"), func(r *rig, pause, resume func()) {
			want := numbered(6000)
			r.write("app-0.log", "from before the job")
			for i, part := range slices.Collect(slices.Chunk(want, 1000)) {
				target := fmt.Sprintf("app-%d.log", i+1)
				r.write(target, part[:500]...)
				require.NoError(t, os.Symlink(target, "next"))
				r.move("next", "app.log")
				if i == 0 {
					r.start()
					pause()
				} else if i%(unseen+1) == 0 {
					resume()
					pause()
				}
				r.write(target, part[500:]...)
			}
			r.expect(want...)
		})
	}
}

func TestALogThatIsRenamedAndCompressedAtOnce(t *testing.T) {
	for _, pattern := range []string{"app.log", "app.log*", "."} {
		bothWays(t, file.Follow(pattern), func(r *rig, pause, resume func()) {
			want := numbered(5000)
			r.write("app.log")
			r.start()
			for i, part := range slices.Collect(slices.Chunk(want, 1000)) {
				r.write("app.log", part[:600]...)
				r.poll()
				pause()
				r.write("app.log", part[600:]...)
				rotated := fmt.Sprint("app.log-2026030", i+1)
				r.move("app.log", rotated)
				r.compress(rotated)
				r.write("app.log")
				resume()
			}
			r.pass(2 * time.Minute) // by when the deleted files are forgotten
			r.expect(want...)
		})
	}
}

func TestTheRestOfALogIsReadFromItsArchive(t *testing.T) {
	following(t, file.Follow("app.log"), func(r *rig) {
		r.write("app.log", "one", "two")
		r.start()
		r.stop()
		r.write("app.log", "three")
		r.move("app.log", "app.log.1")
		r.compress("app.log.1")
		r.expect("one", "two", "three")
		r.write("app.log", "four")
		r.expect("one", "two", "three", "four")
	})
}

func TestALogThatWasEmptyIsFoundAfterItsRotation(t *testing.T) {
	for _, rotated := range []string{"app.log.1", "app.log.1.gz", "app-2026-03-08T17-30-05.000.log", "app.log.old.gz", "app.log-08-03-2026.gz", "yesterday"} {
		bothWays(t, file.Follow("app.log"), func(r *rig, pause, _ func()) {
			r.write("app.log")
			r.write("app.log.2", "from before the job")
			r.write("other.log", "not asked for")
			r.start()
			pause()
			r.write("app.log", numbered(100)...)
			name, isCompressed := strings.CutSuffix(rotated, ".gz")
			r.move("app.log", name)
			if isCompressed {
				r.compress(name)
			}
			r.expect(numbered(100)...)
		})
	}
}

func TestGenerationsAreReadAfterTheFollowedOneHasGone(t *testing.T) {
	for _, pause := range []func(*rig){(*rig).poll, (*rig).stop} {
		following(t, file.Follow("app.log"), func(r *rig) {
			r.write("app.log", "1")
			r.start()
			pause(r)
			for _, line := range []string{"2", "3"} {
				r.move("app.log", "app.log.1")
				r.write("app.log", line)
			}
			assert.Equal(t, []string{"1", "2", "3"}, r.finish())
		})
	}
}

func TestALogThatHasBeenSeenToRotateIsRememberedAsSuch(t *testing.T) {
	following(t, file.Follow("app.log"), func(r *rig) {
		r.write("app.log", "1")
		r.expect("1")
		r.move("app.log", "app-20260301.log")
		r.write("app.log", "2")
		r.expect("1", "2")
		r.remove("app-20260301.log")
		r.remove("app.log")
		r.write("app-20260303.log", "3")
		r.write("app.log", "4")
		assert.Equal(t, []string{"1", "2", "3", "4"}, r.finish())
		assert.Equal(t, 1, r.losses, "nothing shows how the second generation ended")
	})
}

func TestRotationsThatFollowOneThatWasSeenHalfDone(t *testing.T) {
	following(t, file.Follow("app.log"), func(r *rig) {
		r.write("app.log", "1")
		r.start()
		r.move("app.log", "app.log.1")
		r.poll()
		r.write("app.log.2", "2")
		r.compress("app.log.1")
		r.write("app.log", "3")
		r.expect("1", "2", "3")
	})
}

func TestManyGenerationsWithTheSameTextBetweenTwoLooks(t *testing.T) {
	bothWays(t, file.Follow("app.log"), func(r *rig, pause, _ func()) {
		same := slices.Repeat([]string{"y"}, 1000)
		r.write("app.log", same...)
		r.start()
		pause()
		for i := range 6 {
			r.move("app.log", fmt.Sprint("app.log.", i))
			r.compress(fmt.Sprint("app.log.", i))
			r.write("app.log", same...)
		}
		assert.Equal(t, 7000, len(r.finish()), r.logged())
	})
}

func TestCopyTruncateOfIdenticalLines(t *testing.T) {
	bothWays(t, file.Follow("app.log"), func(r *rig, pause, resume func()) {
		same := slices.Repeat([]string{"health ok"}, 100)
		r.write("app.log", same...)
		r.start()
		for i := range 3 {
			pause()
			copied := fmt.Sprint("app.log-2026030", i)
			r.copy("app.log", copied)
			r.truncate("app.log")
			r.write("app.log", same...)
			require.NoError(t, os.Chtimes("app.log", time.Time{}, r.modified(copied).Add(time.Duration(i+1)*time.Second)))
			resume()
		}
		assert.Equal(t, 400, len(r.finish()), r.logged())
	})
}

func TestAnArchiveUnderAnotherNameIsACopyToo(t *testing.T) {
	bothWays(t, file.Follow("."), func(r *rig, pause, _ func()) {
		r.write("a.txt", "a")
		r.write("b.txt", numbered(500)...)
		r.start()
		pause()
		add(t, "a.gz", gzipped("a\n"))
		add(t, "backup.gz", gzipped(r.contents("b.txt")))
		add(t, "c.gz", gzipped("a\n"))
		r.expect(slices.Concat([]string{"a"}, numbered(500), []string{"a"})...)
	})
}

func TestAnEmptyLogThatLeavesNoTraceIsReported(t *testing.T) {
	following(t, file.Follow("app.log"), func(r *rig) {
		r.write("app.log")
		r.write("old/keep")
		assert.Empty(t, r.finish())
		r.write("app.log", "moved away")
		r.move("app.log", "old/app.log.1")
		r.write("app.log", "new")
		assert.Equal(t, []string{"new"}, r.finish())
		assert.Equal(t, 1, r.losses)
	})
}

func TestALinkToAFileThatIsYetToBeMade(t *testing.T) {
	following(t, file.Follow("current"), func(r *rig) {
		require.NoError(t, os.Symlink("next", "current"))
		r.start()
		r.write("next", "a")
		r.expect("a")
	})
}

func TestAFolderThatGoesAwayAndComesBack(t *testing.T) {
	for _, away := range []time.Duration{time.Second, 10 * time.Minute} {
		following(t, file.Follow("d", "e"), func(r *rig) {
			r.write("d/a", "a")
			r.write("e/b", "b")
			r.start()
			r.move("d", "d.away")
			r.pass(away)
			r.move("d.away", "d")
			r.write("d/a", "c")
			r.expect("a", "b", "c")
		})
	}
}

func TestADiskThatIsUnmountedAtTheStart(t *testing.T) {
	following(t, file.Follow("d"), func(r *rig) {
		r.write("d/a", "a")
		r.expect("a")
		r.move("d", "unmounted")
		require.NoError(t, os.Mkdir("d", 0o700))
		r.start()
		r.pass(2 * time.Minute)
		r.move("unmounted/a", "d/a")
		r.expect("a")
	})
}

func TestCopyTruncateUnderAWriterThatDoesNotAppend(t *testing.T) {
	for _, pattern := range []string{"app.log", "app.log*"} {
		bothWays(t, file.Follow(pattern), func(r *rig, pause, resume func()) {
			want, out := numbered(5000), r.open("app.log")
			r.start()
			// The writer's buffer, and so each rotation, cuts lines anywhere.
			for i, part := range slices.Collect(slices.Chunk([]byte(text(want)), 4096)) {
				_, err := out.Write(part)
				require.NoError(t, err)
				switch i % 4 {
				case 0:
					pause()
				case 1, 2:
					r.copy("app.log", fmt.Sprintf("app.log-202603%02d", i))
					r.truncate("app.log")
				case 3:
					resume()
				}
			}
			r.expect(want...)
		})
	}
}

func TestACopyIsNotReadWhileItsOriginalAwaitsTruncation(t *testing.T) {
	following(t, file.Follow("app.log*"), func(r *rig) {
		r.write("app.log", "a")
		r.start()
		r.copy("app.log", "app.log.1")
		r.poll()
		r.write("app.log", "between the copy and the truncation")
		r.poll()
		r.truncate("app.log")
		r.write("app.log", "b")
		r.pass(2 * time.Minute)
		r.expect("a", "between the copy and the truncation", "b")
	})
}

func TestGenerationsWithTheSameText(t *testing.T) {
	bothWays(t, file.Follow("app.log"), func(r *rig, pause, resume func()) {
		same := slices.Repeat([]string{"again"}, 400)
		r.write("app.log", same[:300]...)
		r.start()
		for i := range 3 {
			pause()
			r.write("app.log", same[300:]...)
			r.move("app.log", fmt.Sprint("app.log-2026030", i))
			r.compress(fmt.Sprint("app.log-2026030", i))
			r.write("app.log", same[:300]...)
			resume()
		}
		r.expect(slices.Repeat(same[:1], 1500)...)
	})
}

func TestAWriterThatGoesOnAfterItsFileIsRotatedOrDeleted(t *testing.T) {
	following(t, file.Follow("app.log"), func(r *rig) {
		out := r.open("app.log")
		r.start()
		for _, step := range []func(){func() {}, func() { r.move("app.log", "app.log.1") }, func() { r.compress("app.log.1") }} {
			step()
			r.poll()
			fmt.Fprintln(out, "line")
			r.poll()
		}
		r.pass(2 * time.Minute)
		r.expect("line", "line", "line")
	})
}

func TestTheKubeletsLayout(t *testing.T) {
	for _, pattern := range []string{"containers/*.log", "pods/*/*/*.log", "pods/*/*"} {
		bothWays(t, file.Follow(pattern), func(r *rig, pause, resume func()) {
			const log = "pods/default_web_1/web/0.log"
			want, previous := numbered(600), ""
			r.write(log)
			require.NoError(t, os.Mkdir("containers", 0o700))
			require.NoError(t, os.Symlink("../"+log, "containers/web_default_web-1.log"))
			r.start()
			for i, part := range slices.Collect(slices.Chunk(want, 100)) {
				r.write(log, part[:50]...)
				if i%3 == 0 {
					r.poll()
					pause()
				}
				if previous != "" { // it is compressed only now, so it seems newer than it is
					add(t, previous+".tmp", gzipped(r.contents(previous)))
					r.move(previous+".tmp", previous+".gz")
					r.remove(previous)
				}
				previous = fmt.Sprint(log, ".20260308-17300", i)
				r.move(log, previous)
				r.write(previous, part[50:]...) // the runtime has yet to reopen it
				r.write(log)
				if i%3 == 2 {
					resume()
				}
			}
			r.expect(want...)
		})
	}
}

func TestAPodThatStartsAndRotatesItsLogWhileTheJobIsDown(t *testing.T) {
	following(t, file.Follow("pods/*/*.log"), func(r *rig) {
		r.write("pods/a/0.log", "a")
		r.write("pods/a/0.log.20260307-120000", "from before the job")
		r.expect("a")
		add(t, "pods/b/0.log.20260308-120000.gz", gzipped("b1\n"))
		r.write("pods/b/0.log.20260308-130000", "b2")
		r.write("pods/b/0.log", "b3")
		r.expect("a", "b1", "b2", "b3")
	})
}

func TestAFolderThatGainsAnArchiveOfAFileAlreadyRead(t *testing.T) {
	bothWays(t, file.Follow("in"), func(r *rig, pause, resume func()) {
		r.write("in/a.txt", numbered(3000)...)
		r.start()
		archive := gzipped(r.contents("in/a.txt"))
		for _, step := range []func(){
			func() { add(t, "in/a.txt.gz", "") },
			func() { add(t, "in/a.txt.gz", archive[:len(archive)/2]) },
			func() { add(t, "in/a.txt.gz", archive[len(archive)/2:]) },
			func() { r.remove("in/a.txt") },
			func() { r.write("in/a.txt", numbered(1000)...) }, // as gunzip does
			func() { r.write("in/a.txt", numbered(3000)[1000:]...); r.remove("in/a.txt.gz") },
		} {
			pause()
			step()
			resume()
			r.pass(70 * time.Second)
		}
		r.expect(numbered(3000)...)
	})
}

func TestFilesWithTheSameShortTextAreEachRead(t *testing.T) {
	bothWays(t, file.Follow("in"), func(r *rig, pause, resume func()) {
		r.write("in/status-20260300", "ok")
		r.start()
		for day := range 3 {
			r.pass(time.Second)
			pause()
			r.write(fmt.Sprint("in/status-2026030", day+1), "ok")
			r.remove(fmt.Sprint("in/status-2026030", day))
			resume()
		}
		r.expect("ok", "ok", "ok", "ok")
	})
}

func TestFilesThatAreRestoredElsewhereAreNotReadAgain(t *testing.T) {
	following(t, file.Follow("in"), func(r *rig) {
		r.write("in/a", "a")
		add(t, "in/a.gz", gzipped("a\n"))
		add(t, "in/b.gz", gzipped("b\n"))
		r.expect("a", "b")
		r.move("in", "old")
		for _, name := range []string{"a", "a.gz", "b.gz"} {
			r.copy("old/"+name, "in/"+name)
		}
		r.write("in/a", "c")
		r.expect("a", "b", "c")
	})
}

func TestBytesThatAreGoneAreReportedAndCounted(t *testing.T) {
	for message, lose := range map[string]func(*rig){
		`app.log\" was replaced or truncated while the job was down, and no copy was found; anything that it had past byte 2 is gone`: func(r *rig) {
			r.stop()
			r.write("app.log", "lost")
			r.truncate("app.log")
			r.write("app.log", "b")
		},
		`app.log\" was removed, replaced or truncated before it was read to its end; what it had past byte 2 is gone`: func(r *rig) {
			add(t, "app.log", "lost")
			r.poll()
			r.truncate("app.log")
			r.write("app.log", "b")
		},
		`app.log\" was truncated before bytes 2 to 7 were copied or read; they are gone`: func(r *rig) {
			r.copy("app.log", "app.log.1")
			r.truncate("app.log")
			add(t, "app.log", strings.Repeat("\x00", len("a\nlost\n"))+"b\n")
		},
	} {
		following(t, file.Follow("app.log"), func(r *rig) {
			r.write("app.log", "a")
			r.start()
			lose(r)
			assert.Equal(t, []string{"a", "b"}, r.finish())
			assert.Equal(t, []string{"a", "b"}, r.finish())
			assert.Equal(t, 1, r.losses, r.logged())
			assert.Contains(t, r.logged(), `level=ERROR msg="input was lost"`)
			assert.Contains(t, r.logged(), message)
		})
	}
}

func TestManyFilesAreDeletedAtOnce(t *testing.T) {
	following(t, file.Follow("in"), func(r *rig) {
		want := numbered(5000)
		for i, line := range want {
			r.write(fmt.Sprintf("in/%04d", i), line)
		}
		r.start()
		r.stop()
		for i := range 1000 {
			r.remove(fmt.Sprintf("in/%04d", i))
		}
		r.start()
		for i := range 1000 {
			r.remove(fmt.Sprintf("in/%04d", 1000+i))
		}
		r.write("in/4999", "new")
		r.expect(append(want, "new")...)
	})
}
