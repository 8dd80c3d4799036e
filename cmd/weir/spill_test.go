package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
)

// crowd runs some batches, each of which has enough keys to fill several small files.
func (f *fleet) crowd(ticks int) {
	for range ticks {
		for i := range 150 {
			f.inputs[i%2].Add(total{Key: fmt.Sprint("crowd", (f.ticks*60+i)%400), Value: f.ticks + 1})
		}
		f.feed()
		require.NoError(f, f.harness.Tick())
	}
	f.harness.Crash()
}

func TestCommandsWorkAlikeOnStateThatHasSpilled(t *testing.T) {
	t.Parallel()
	var dumps [2][]map[string]string
	var output [2][]string
	t.Run("limits", func(t *testing.T) {
		for i, limit := range []int{0, 1} {
			t.Run(fmt.Sprint(limit), func(t *testing.T) {
				f := newSite(t).fleet(0, stream.Config{Savepoints: -1, StateLimit: limit})
				dumps[i], output[i] = f.useEveryCommand(), f.book.sorted()
			})
		}
	})
	assert.Equal(t, dumps[0], dumps[1])
	assert.Equal(t, output[0], output[1])
}

// useEveryCommand returns the dumps of the state after each step.
func (f *fleet) useEveryCommand() (dumps []map[string]string) {
	f.harness.Skip(time.Hour)
	f.now = func() time.Time { return time.Unix(60, 0) }
	other := f.TempDir()
	for _, step := range []func(){
		func() { f.crowd(5) },
		func() { f.weir("savepoint create early"); f.reshard(3); f.crowd(2) },
		func() { f.weir("clock reset --execute") },
		func() { f.crowd(1); f.weir("copy --execute --to", other); f.moveTo(other) },
		func() { f.reshard(0); f.crowd(1) },
		func() { f.weir("rewind --to early --execute") },
		func() { f.deleteSavepoints(); f.crowd(1) },
	} {
		step()
		f.weir("verify")
		f.requireOnlyNeededBlobs()
		dumps = append(dumps, f.dumps())
	}
	assert.Equal(f, sumTo(f.ticks), f.always())
	return dumps
}
