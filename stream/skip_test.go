package stream_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/stream"
)

var skipHint = regexp.MustCompile("weir skip --source in --partition '?([^']+)'? --offset (\\d+)`")

func TestACrashNamesItsRecordAndOnlyThatIsSkipped(t *testing.T) {
	records := slices.Repeat([]string{"good"}, 5000)
	records[0], records[777], records[778], records[4999] = "bad", "bad", "bad", "bad"
	path := filepath.Join(t.TempDir(), "in.txt")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(records, "\r\n")), 0o600))
	sent := false
	once := sourceFunc[string](func(_ context.Context, feed *stream.Feed[string]) error {
		if sent {
			return nil
		}
		sent = true
		return feed.EmitBlock(stream.Block[string]{Decode: func(_ []string, emit func([]string)) error { emit(records); return nil }})
	})

	for name, source := range map[string]stream.Source[string]{"a file": file.Read(path), "saved records": once} {
		store, good, crashes := durable(), 0, 0
		for ; crashes < 10; crashes++ {
			job := stream.NewJob("test", stream.Config{Checkpoint: store, Logger: quiet})
			// A crash leaves an accumulator nil, which must not get a good record the blame.
			words(job.Read("in", source)).Keys().MapToPair(func(w string) (int, string) { return 0, w }).
				CombineByKey(func(w string) *int { return addGood(new(int), w) }, addGood, func(a, b *int) *int { return new(*a + *b) }).
				ForEachBatch(func(_ context.Context, b stream.Batch[stream.Pair[int, *int]]) error {
					for _, n := range b.Records {
						good += *n.Value
					}
					return nil
				})
			err := job.Run(t.Context())
			if err == nil {
				break
			}
			hint := skipHint.FindStringSubmatch(err.Error())
			require.NotNil(t, hint, "%s: %v", name, err)
			offset, _ := strconv.ParseInt(hint[2], 10, 64)
			edit(t, store, func(e *admin.Edit) error {
				return e.Skip("in", checkpoint.Skip{Partition: hint[1], From: offset, Until: offset + 1})
			})
		}
		assert.Equal(t, 4, crashes, name)
		assert.Equal(t, 4996, good, name)
		assert.Empty(t, open(t, store).Manifest().Entries["in"].Skips, name)
	}
}

func addGood(n *int, word string) *int {
	if word == "bad" {
		panic("a bad record")
	}
	*n++
	return n
}
