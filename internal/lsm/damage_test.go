package lsm_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/state"
)

// A victim is a tree of two layers, whose newer one is a blob that tests damage.
type victim struct {
	*rig
	contents lsm.Contents
	rows     []row
	name     string
	blob     []byte
}

func newVictim(t *testing.T, s setup, keys int) *victim {
	v := &victim{rig: newRig(t, s), rows: byKey(numbered(0, keys, row{value: padded("new", 16), wake: 3}))}
	v.add(numbered(0, keys, row{value: "old", wake: 3})...)
	v.commit()
	v.add(v.rows...)
	v.contents = v.commit()
	v.name = v.contents.Layers[1][0].Segment.Blobs()[0]
	var err error
	v.blob, err = v.spy.Get(v.ctx, job, v.name)
	require.NoError(t, err)
	return v
}

// readWith replaces the blob, and reads in each way. It returns how many of those found damage.
func (v *victim) readWith(blob []byte) (failures int) {
	require.NoError(v.t, v.spy.Put(v.ctx, job, v.name, blob))
	return v.read()
}

func (v *victim) read() (failures int) {
	v.tree.Close()
	v.open(v.contents)
	view := v.tree.View()
	defer view.Release()
	check := func(got []row, err error) {
		if err == nil {
			requireRows(v.t, v.rows, got, "a read that succeeded")
			return
		}
		failures++
		require.ErrorIs(v.t, err, state.ErrCorrupt)
		requireRows(v.t, nil, where(got, func(r row) bool { return !slices.Contains(v.rows, r) }), "wrong rows before an error")
	}
	check(scan(v.ctx, view, sst.Everything))
	check(find(v.ctx, view, new(lsm.Lookup), 0, keysOf(v.rows)))
	check(waking(v.ctx, view, &lsm.Lookup{HasSubs: true}, sst.Period{Until: 5}, lsm.AllHashes))
	return failures
}

func TestEachDamagedByteInTheStoreIsNoticed(t *testing.T) {
	for name, c := range map[string]struct {
		setup
		keys int
	}{
		"in memory":   {setup{smallBytes: 1 << 20, budget: 1 << 20}, 40}, // These keys fill two blocks.
		"on disk":     {setup{}, 2},
		"in a folder": {setup{kind: folder}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			v := newVictim(t, c.setup, c.keys)
			for i := range v.blob {
				damaged := slices.Clone(v.blob)
				damaged[i] ^= 1 << (i % 8)
				require.NotZero(t, v.readWith(damaged), "byte %d", i)
			}
			assert.Zero(t, v.readWith(v.blob))
		})
	}
}

func TestAShortOrMissingBlobIsDamage(t *testing.T) {
	for _, kind := range durableKinds {
		for _, smallBytes := range []int{0, 1 << 20} {
			v := newVictim(t, setup{kind: kind, smallBytes: smallBytes}, 40)
			for _, size := range []int{0, 1, len(v.blob) / 2, len(v.blob) - 1} {
				assert.Equal(t, 3, v.readWith(v.blob[:size]), "%d bytes in %s", size, kind)
			}
			v.head = []byte("lost")
			require.NoError(t, v.spy.Swap(v.ctx, job, state.Swap{New: v.head, Frees: []string{v.name}}))
			assert.Equal(t, 3, v.read(), "no blob in %s", kind)
			assert.Zero(t, v.readWith(v.blob))
		}
	}
}

func TestAMergeDoesNotCopyDamage(t *testing.T) {
	v := newVictim(t, setup{}, 40)
	v.blob[10]++
	require.NotZero(t, v.readWith(v.blob))
	var err error
	for range 8 {
		err = errors.Join(err, v.tree.Add(v.ctx, bufferOf(v.rows...)))
	}
	assert.ErrorIs(t, err, state.ErrCorrupt)
}

func TestImpossibleContentsAreRefused(t *testing.T) {
	r := newRig(t, setup{fileBytes: 4 << 10})
	r.add(numbered(0, 400, row{value: padded("v", 20)})...)
	r.commit()
	for name, change := range map[string]func(f, next *lsm.StoredFile){
		"a negative offset":      func(f, _ *lsm.StoredFile) { f.Offset = -1 },
		"an offset that wraps":   func(f, _ *lsm.StoredFile) { f.Offset = math.MaxInt },
		"a file past the end":    func(f, _ *lsm.StoredFile) { f.Offset = f.Segment.Bytes - f.Summary.Bytes + 1 },
		"no rows":                func(f, _ *lsm.StoredFile) { f.Summary.Rows = 0 },
		"too many tombstones":    func(f, _ *lsm.StoredFile) { f.Summary.Tombstones = f.Summary.Rows + 1 },
		"parts out of order":     func(f, _ *lsm.StoredFile) { f.Summary.WakesAt = f.Summary.FilterAt + 1 },
		"a ragged filter":        func(f, _ *lsm.StoredFile) { f.Summary.FilterAt++ },
		"no index":               func(f, _ *lsm.StoredFile) { f.Summary.Bytes = f.Summary.IndexAt },
		"a span that is upended": func(f, _ *lsm.StoredFile) { f.Summary.First.Tag = 1 },
		"files out of order":     func(f, next *lsm.StoredFile) { *f, *next = *next, *f },
	} {
		contents := r.tree.Contents()
		change(&contents.Layers[0][0], &contents.Layers[0][1])
		assert.Error(t, contents.Validate(), name)
	}
}
