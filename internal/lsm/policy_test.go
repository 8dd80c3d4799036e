package lsm_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/state"
)

// rowBytes is the size of a value in these tests, beside which the rest of a row is small.
const rowBytes = 500

var filler = padded("v", rowBytes)

// A peak is the most that a tree had after any batch.
type peak struct{ layers, bytes int }

// run commits some batches, and lets the merges of each finish, so that results do not vary.
func (r *rig) run(batches int, rows func(batch int) []row) (most peak) {
	for batch := range batches {
		r.add(rows(batch)...)
		r.settle()
		require.NoError(r.t, lsm.Flush(r.ctx, r.tree))
		most = peak{max(most.layers, r.tree.Layers()), max(most.bytes, r.tree.Size().Bytes)}
	}
	r.t.Logf("at most %+v, with %d bytes written", most, r.spy.puts.bytes.Load())
	return most
}

func TestRewritingKeepsTheTreeNearTheSizeOfItsState(t *testing.T) {
	const keys = 1000
	for _, each := range []int{20, 250, keys} {
		t.Run(fmt.Sprint(each, " keys a batch"), func(t *testing.T) {
			r := newRig(t, setup{})
			rewrite := func(batch int) []row { return numbered(batch*each%keys, each, row{value: filler}) }
			r.tree.ExpectLive(keys)
			most := r.run(10*keys/each, rewrite)
			assert.Less(t, most.layers, 25)
			assert.Less(t, most.bytes, 4*keys*rowBytes)
		})
	}
}

func TestGrowingStateIsWrittenOnlyAFewTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for name, size := range map[string]func() int{
		"even batches":             func() int { return 20 },
		"uneven batches of seed 1": func() int { return 1 << random.IntN(8) },
	} {
		t.Run(name, func(t *testing.T) {
			r, keys := newRig(t, setup{}), 0
			most := r.run(600, func(int) []row {
				n := size()
				keys += n
				return numbered(keys-n, n, row{value: filler})
			})
			assert.Less(t, most.layers, 30)
			assert.Less(t, int(r.spy.puts.bytes.Load()), 6*keys*rowBytes)
			assert.Equal(t, keys, r.tree.Size().Rows)
		})
	}
}

func TestDeletingKeysGivesTheirSpaceBack(t *testing.T) {
	r := newRig(t, setup{})
	r.add(numbered(0, 4000, row{value: filler})...)
	r.run(36, func(batch int) []row { return numbered(100*batch, 100, row{}) })
	assert.Less(t, r.tree.Size().Bytes, 3*400*rowBytes)
	r.run(1, func(int) []row { return numbered(3600, 400, row{}) })
	assert.Zero(t, r.tree.Size())
	r.commit()
	assert.Empty(t, r.stored())
}

func TestExpiryKeepsTheTreeNearTheSizeOfItsLiveRows(t *testing.T) {
	const life, each = 30, 30
	for name, like := range map[string]func(expiry int64) row{
		"by tag":   func(expiry int64) row { return row{tag: expiry, value: filler} },
		"by touch": func(expiry int64) row { return row{touched: expiry, value: filler} },
	} {
		for _, lasting := range []int{0, 1} { // A row that never expires keeps its file from being dropped.
			t.Run(fmt.Sprint(name, " beside ", lasting), func(t *testing.T) {
				r := newRig(t, setup{})
				r.add(numbered(-1, lasting, row{value: "v"})...)
				most := r.run(400, func(batch int) []row {
					r.tree.Expire(int64(batch))
					return numbered(batch*each, each, like(int64(batch+life)))
				})
				assert.Less(t, most.layers, 20)
				assert.Less(t, most.bytes, 6*life*each*rowBytes)
				assert.Equal(t, life*each+lasting, len(r.scan()))
			})
		}
	}
}

func TestRowsThatComeInOrderAreWrittenOnce(t *testing.T) {
	r := newRig(t, setup{fileBytes: 16 << 10})
	most := r.run(50, func(batch int) []row { return numbered(0, 20, row{tag: int64(batch + 1), value: filler}) })
	assert.Equal(t, peak{1, int(r.spy.puts.bytes.Load())}, most)
	r.tree.Expire(49)
	assert.Equal(t, 20, r.tree.Size().Rows)
}

func TestFilesThatWaitForAFlushTakeLittleMemory(t *testing.T) {
	const fileBytes = 64 << 10
	for name, rows := range map[string]func(batch int) []row{
		"new keys": func(batch int) []row { return numbered(20*batch, 20, row{value: filler}) },
		"one key": func(int) (rows []row) {
			for range 200 {
				rows = append(rows, row{key: "hot", value: filler})
			}
			return rows
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{kind: noStore, fileBytes: fileBytes})
			for batch := range 100 {
				r.add(rows(batch)...)
				require.LessOrEqual(t, r.tree.Memory(), 4*fileBytes)
			}
		})
	}
}

func TestSmallFilesOfSeveralTreesAreStoredTogether(t *testing.T) {
	r := newRig(t, setup{})
	other := lsm.Open(r.config, lsm.Contents{})
	r.add(row{key: "a", value: "first"})
	r.add(row{key: "b", value: "first"})
	require.NoError(t, other.Add(r.ctx, bufferOf(row{key: "a", value: "second"})))
	require.NoError(t, lsm.Flush(r.ctx, r.tree, other))
	require.NoError(t, lsm.Flush(r.ctx, r.tree, other))
	assert.EqualValues(t, 1, r.spy.puts.calls.Load())

	contents := other.Contents()
	r.tree.Close()
	r.free(lsm.Contents{})
	assert.Len(t, r.stored(), 1, "the other tree still uses the segment")
	other.Close()
	r.open(contents)
	assert.Equal(t, []row{{key: "a", value: "second"}}, r.scan())
}

func TestAColdLookupDownloadsOnlyWhatItNeeds(t *testing.T) {
	for _, kind := range []string{blobs, ranges} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, setup{kind: kind, fileBytes: 4 << 20, budget: 1 << 20})
			r.config.Workers = 1
			r.restart()
			rows := largeRows("v", spread)
			r.add(rows...)
			r.restart()
			require.Zero(t, r.spy.gets.calls.Load())

			assert.Empty(t, r.find(keyWithHash("absent", spread(10))))
			assert.EqualValues(t, 1, r.spy.gets.calls.Load(), "only one file's filter is needed")
			for range 2 {
				assert.Len(t, r.find(rows[10].key, rows[11].key), 2)
				assert.LessOrEqual(t, int(r.spy.gets.bytes.Load()), 2*state.MaxBlob)
			}
		})
	}
}

func TestAWarmTreeNeedsNoStore(t *testing.T) {
	r := newRig(t, setup{})
	rows := numbered(0, 5000, row{value: filler})
	r.add(rows...)
	r.restart()
	r.tree.Warm()
	r.settle()
	r.spy.gets.intercept(failAfter(0))
	assert.Len(t, r.scan(), len(rows))
	assert.EqualValues(t, r.tree.Size().Bytes, r.spy.gets.bytes.Load())
}
