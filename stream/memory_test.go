package stream_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

func TestStateThatOutgrowsItsLimitStopsTheJobAndIsKept(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	runtime.GC() // so that the job starts from a true reading
	const keysPerBatch = 1000
	hoard := func(s lines) lines {
		totals(s).Count()
		long := s.FlatMap(func(line string) (keys []string) {
			for i := range keysPerBatch {
				keys = append(keys, fmt.Sprint(line, i, strings.Repeat("x", 1000)))
			}
			return keys
		})
		return show(words(long).UpdateStateByKey("hoard", addUp).Count())
	}
	store := state.Dir(t.TempDir())
	r := newRig(t, stream.Config{Checkpoint: store, StateLimit: 48 << 20, Savepoints: -1}, hoard)
	var err error
	batches := 0
	for ; err == nil && batches < 100; batches++ {
		r.in.Add(fmt.Sprint("batch", batches, "-"))
		if err = r.Tick(); err == nil && batches == 5 {
			r.Crash() // a restore well within the limit is let through
		}
	}
	require.ErrorIs(t, err, stream.ErrMemory)
	assert.ErrorContains(t, err, `most is in UpdateStateByKey "hoard" at stream/memory_test.go:`)
	assert.Greater(t, batches, 10)

	held := r.last()
	runtime.GC()
	cramped := newRig(t, stream.Config{Checkpoint: store, StateLimit: 24 << 20, Savepoints: -1}, hoard)
	require.ErrorIs(t, cramped.Tick(), stream.ErrMemory)
	assert.Empty(t, cramped.out.Batches(), "a restart must not add to the state")

	roomier := newRig(t, stream.Config{Checkpoint: store, Savepoints: -1}, hoard)
	roomier.in.Add(make([]string, len(r.out.Batches()))...) // what the checkpoint has read
	assert.Equal(t, held, roomier.tick())
}
