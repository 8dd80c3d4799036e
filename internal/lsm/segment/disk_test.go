package segment_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/state"
)

func TestAMissingFolderIsMadeAndLeftEmpty(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "not", "there")
	s := newRig(t, nil, segment.Cache{Folder: folder}).write(noise(10))
	if runtime.GOOS == "windows" { // Elsewhere a file has no name even while it is in use.
		s.Release()
	} else {
		defer s.Release()
	}
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestASmallSegmentNeverTouchesTheDisk(t *testing.T) {
	for _, remote := range []state.Store{nil, state.Fake()} {
		r := newRig(t, remote, segment.Cache{Folder: t.TempDir(), SmallBytes: 10})
		requireAll(t, r.write(noise(10)), noise(10))
		assert.Empty(t, r.LocalFiles())
	}
}

func TestWithNoDiskAScanDownloadsEachChunkOnce(t *testing.T) {
	for warnings, cache := range []segment.Cache{{}, unwritable(t)} {
		r, data := newRig(t, state.Fake(), cache), noise(3*chunk)
		s := r.upload(data)
		for at := 0; at < len(data); at += chunk / 4 {
			requirePart(t, s, data, at, at+chunk/4)
		}
		require.NoError(t, s.Warm(t.Context()))
		assert.EqualValues(t, 3, r.calls.Load())
		assert.Equal(t, warnings, r.warnings())

		requirePart(t, s, data, 0, 1)
		assert.EqualValues(t, 4, r.calls.Load(), "memory should not have kept every chunk")
	}
}

func TestADiskThatRecoversIsUsedAgain(t *testing.T) {
	cache := unwritable(t)
	r, data := newRig(t, state.Fake(), cache), noise(2*chunk)
	s := r.upload(data)
	requirePart(t, s, data, 0, 1)
	require.NoError(t, os.Remove(filepath.Dir(cache.Folder)))
	requirePart(t, s, data, chunk, chunk+1)
	assert.Len(t, r.LocalFiles(), 1)
	assert.True(t, s.IsRemote(), "downloading ahead should be worth it again")
}

// Segments have no checksums of their own parts, so the tests of damage read through a tree.
const treeRows = 1200

func keyOf(i int) []byte        { return binary.BigEndian.AppendUint32(nil, uint32(i)) }
func valueOf(key []byte) []byte { return bytes.Repeat(key, 250) }

// plant returns a tree that has one file of two chunks. It keeps no index in memory.
func (r *rig) plant() (*lsm.Tree, error) {
	tree := lsm.Open(lsm.Config{Segments: r.Store, Indexes: sst.NewBudget(0), FileBytes: 2 << 20, Workers: 1}, lsm.Contents{})
	r.t.Cleanup(tree.Close)
	var rows sst.Buffer
	for i := range treeRows {
		rows.Add(&sst.Row{Key: keyOf(i), Value: valueOf(keyOf(i))})
	}
	require.NoError(r.t, tree.Add(r.t.Context(), &rows))
	return tree, lsm.Flush(r.t.Context(), tree)
}

// A reader passes each of a view's rows to a function.
type reader func(context.Context, *lsm.View, func(*sst.Row)) error

func scanAll(ctx context.Context, view *lsm.View, visit func(*sst.Row)) error {
	return view.Scan(ctx, sst.Everything, func(row *sst.Row) error { visit(row); return nil })
}

func findAll(ctx context.Context, view *lsm.View, visit func(*sst.Row)) error {
	var lookup lsm.Lookup
	for i := range treeRows {
		lookup.Keys.Add(keyOf(i), 0)
	}
	return view.Find(ctx, &lookup, 0, func(_ int32, row *sst.Row) { visit(row) })
}

// check fails the test if a row is wrong, or is missing without an error.
func (read reader) check(t *testing.T, tree *lsm.Tree) error {
	view, rows := tree.View(), 0
	defer view.Release()
	err := read(t.Context(), view, func(row *sst.Row) {
		rows++
		require.True(t, bytes.Equal(valueOf(row.Key), row.Value), "key %x has a wrong value", row.Key)
	})
	require.True(t, err != nil || rows == treeRows, "there are %d rows", rows)
	return err
}

func overwrite(offset int64, size int) func(*os.File) error {
	return func(f *os.File) error {
		_, err := f.WriteAt(noise(size), offset)
		return err
	}
}

var damages = map[string]func(*os.File) error{
	"the first bytes":      overwrite(0, 4),
	"bytes of both chunks": overwrite(chunk-2, 4),
	"many blocks":          overwrite(5000, 200<<10),
	"cut in half":          func(f *os.File) error { return f.Truncate(chunk / 2) },
	"emptied":              func(f *os.File) error { return f.Truncate(0) },
}

// eachDamage runs a test for each way of reading, on a tree whose local file is damaged in each way.
func eachDamage(t *testing.T, remote state.Store, test func(*testing.T, *rig, func() error)) {
	for name, damage := range damages {
		for way, read := range map[string]reader{"scan": scanAll, "find": findAll} {
			t.Run(name+"/"+way, func(t *testing.T) {
				r := newRig(t, remote, onDisk(t))
				tree, err := r.plant()
				require.NoError(t, err)
				require.NoError(t, damage(r.LocalFiles()[0]))
				r.calls.Store(0)
				test(t, r, func() error { return read.check(t, tree) })
			})
		}
	}
}

func TestADamagedCacheIsMendedFromTheStore(t *testing.T) {
	for _, remote := range []state.Store{state.Fake(), ranged{state.Fake()}} {
		eachDamage(t, remote, func(t *testing.T, r *rig, read func() error) {
			require.NoError(t, read())
			assert.Equal(t, 1, r.warnings())
			assert.LessOrEqual(t, r.calls.Swap(0), int64(2), "each chunk should be downloaded once")
			require.NoError(t, read())
			assert.Zero(t, r.calls.Load())
		})
	}
}

func TestDamageToTheOnlyCopyIsADiskError(t *testing.T) {
	eachDamage(t, nil, func(t *testing.T, _ *rig, read func() error) {
		err := read()
		assert.ErrorIs(t, err, segment.ErrDisk)
		assert.ErrorContains(t, err, "Config.StateDir")
	})
}

func TestAFileThatFailsEveryCallIsReadFromTheStore(t *testing.T) {
	r := newRig(t, state.Fake(), onDisk(t))
	tree, err := r.plant()
	require.NoError(t, err)
	require.NoError(t, r.LocalFiles()[0].Close())
	r.calls.Store(0)
	assert.NoError(t, reader(scanAll).check(t, tree))
	assert.Equal(t, 1, r.warnings())
	assert.LessOrEqual(t, r.calls.Load(), int64(3), "the index and then each chunk should be downloaded")
}

func TestDamageInTheStoreIsNotBlamedOnTheDisk(t *testing.T) {
	remote := state.Fake()
	tree, err := newRig(t, remote, onDisk(t)).plant()
	require.NoError(t, err)
	require.NoError(t, remote.Put(t.Context(), job, "run-1-0", noise(chunk)))
	r := newRig(t, remote, onDisk(t))
	cold := lsm.Open(lsm.Config{Segments: r.Store, Indexes: sst.NewBudget(0)}, tree.Contents())
	defer cold.Close()
	assert.ErrorIs(t, reader(scanAll).check(t, cold), state.ErrCorrupt)
	assert.Zero(t, r.warnings())
}

func TestATreeWithAStoreNeedsNoDisk(t *testing.T) {
	for kind, remote := range remotes(t) {
		r := newRig(t, remote, unwritable(t))
		tree, err := r.plant()
		require.NoError(t, err)
		assert.NoError(t, reader(scanAll).check(t, tree))
		assert.NoError(t, reader(findAll).check(t, tree))
		assert.Equal(t, map[string]int{"blobs": 1, "ranges": 1, "folder": 0}[kind], r.warnings(), kind)
	}
}

func TestATreeWithNoStoreNeedsADisk(t *testing.T) {
	cache := unwritable(t)
	r := newRig(t, nil, cache)
	tree, err := r.plant()
	assert.ErrorIs(t, err, segment.ErrDisk)
	assert.ErrorContains(t, err, cache.Folder)
	assert.False(t, r.IsOpen("run-1"))
	assert.NoError(t, reader(scanAll).check(t, tree), "the rows are still in memory")
}
