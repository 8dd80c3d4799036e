package file_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/stream"
)

// A seed stores ranges in the checkpoint. Each has one record, so that a batch can be left unfinished.
type seed []stream.Range

func (s seed) Read(_ context.Context, feed *stream.Feed[string]) error {
	for _, r := range s {
		decode := func(_ []string, emit func([]string)) error { emit([]string{"seed"}); return nil }
		if err := feed.EmitBlock(stream.Block[string]{Range: r, Decode: decode}); err != nil {
			return err
		}
	}
	return nil
}

func TestPositionsWhoseMarksAreJustFingerprints(t *testing.T) {
	afterTwo := stream.Position{Offset: 8, Mark: "c7a377384f8c8fdfe2dc0175"} // as the first release wrote it
	for name, change := range map[string]func(*rig){
		"appended to": func(*rig) {},
		"renamed":     func(r *rig) { r.move("app.log", "app.log.old"); r.write("app.log") },
		"rotated twice": func(r *rig) {
			r.move("app.log", "app.log-20260307")
			r.write("app.log-20260308", "unseen")
			r.write("app.log")
		},
		"compressed": func(r *rig) {
			r.move("app.log", "app.log-20260307")
			r.compress("app.log-20260307")
			r.write("app.log")
		},
	} {
		for _, unfinished := range []bool{false, true} {
			config := inFolder(t, map[string]string{"app.log": "one\ntwo\nthree\n", "app.log-20260301": "read long ago\n"})
			require.NoError(t, os.Chtimes("app.log-20260301", time.Time{}, time.Now().Add(-time.Hour)))
			path, err := filepath.Abs("app.log")
			require.NoError(t, err)
			path, err = filepath.EvalSymlinks(path)
			require.NoError(t, err)
			want, ranges := []string{"three"}, seed{{Partition: path, Until: afterTwo}}
			if unfinished {
				linestest.Crash(t, ranges, config)
				want = []string{"one", "two", "three"}
			} else {
				linestest.Start(t, ranges, config).Finish()
			}
			change(&rig{t: t})
			if name == "rotated twice" {
				want = append(want, "unseen")
			}
			assert.Equal(t, want, read(t, config, "app.log"), name)
			add(t, "app.log", "four\n")
			assert.Equal(t, []string{"four"}, linestest.Start(t, file.Read("app.log"), config).Finish(), name)
		}
	}
}
