package lines

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// stopped reads src as a source that has been told to stop. Its callers run on
// synctest's clock, so their waits take no time and are exact.
func stopped(t *testing.T, src io.Reader, eachBlock func()) (good []string, log string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var logged strings.Builder
	good, _ = decode(t, func(yield func(Block, error) bool) {
		for block, err := range format(t, Options{}).Live(ctx, src, func(err error) { logged.WriteString(err.Error()) }) {
			eachBlock()
			yield(block, err)
		}
	})
	return good, logged.String()
}

func thenSilent(t *testing.T, src io.Reader) io.Reader {
	return io.MultiReader(src, readerFunc(func([]byte) (int, error) {
		<-t.Context().Done()
		return 0, io.EOF
	}))
}

func TestStopCountsAQuietSendersLastLineBehindASlowPipeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := thenSilent(t, iotest.OneByteReader(strings.NewReader("a\nb\nlast")))
		good, log := stopped(t, src, func() { <-time.After(time.Minute) })
		assert.Equal(t, []string{"a", "b", "last"}, good)
		assert.Empty(t, log)
	})
}

func TestStopDropsALineCutInMidFlow(t *testing.T) {
	for name, pause := range map[string]time.Duration{"trickle": Grace / 10, "flood": 0} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				piece := "le\n" + strings.Repeat("x", 1000) + "\nwho"
				endless := io.MultiReader(strings.NewReader("who"), readerFunc(func(p []byte) (int, error) {
					<-time.After(pause)
					n := copy(p, piece)
					piece = piece[n:] + piece[:n]
					return n, nil
				}))
				good, log := stopped(t, endless, func() {})
				assert.Subset(t, []string{"whole", strings.Repeat("x", 1000)}, good)
				assert.Contains(t, good, "whole")
				assert.Contains(t, log, "dropped an unfinished line")
			})
		})
	}
}

func TestLiveReportsAFailedRead(t *testing.T) {
	var log strings.Builder
	src := io.MultiReader(strings.NewReader("a\nfrag"), iotest.ErrReader(assert.AnError))
	var errs []error
	for _, err := range format(t, Options{}).Live(t.Context(), src, func(err error) { log.WriteString(err.Error()) }) {
		errs = append(errs, err)
	}
	assert.Equal(t, []error{nil, assert.AnError}, errs)
	assert.Contains(t, log.String(), "dropped an unfinished line of 4 bytes")
}
