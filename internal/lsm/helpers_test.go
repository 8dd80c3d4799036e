package lsm_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/state"
)

// A setup is the settings of a rig. The zero value has a store of blobs and no index budget.
type setup struct {
	kind                          string
	fileBytes, smallBytes, budget int
}

// A rig is a tree and all that it stands on. It does to them what a checkpoint would, and when
// the test ends it checks that nothing has leaked.
type rig struct {
	setup
	t      *testing.T
	ctx    context.Context
	root   string
	remote state.Store
	spy    *spy
	config lsm.Config
	tree   *lsm.Tree
	runs   int
	head   []byte
}

func newRig(t *testing.T, s setup) *rig {
	r := &rig{setup: s, t: t, ctx: context.WithValue(context.Background(), foreground{}, true), root: t.TempDir()}
	r.remote, r.spy = newRemote(s.kind, filepath.Join(r.root, "store"))
	r.config = lsm.Config{Indexes: sst.NewBudget(s.budget), FileBytes: cmp.Or(s.fileBytes, 1<<20), Workers: 3}
	r.open(lsm.Contents{})
	t.Cleanup(func() { r.close(lsm.Contents{}) })
	return r
}

// open starts a run, with nothing cached.
func (r *rig) open(contents lsm.Contents) {
	r.config.Segments = segment.NewStore(segment.Config{
		Remote: r.remote, Job: job, Log: slog.New(slog.DiscardHandler),
		Retry:   func(_ context.Context, attempt func() error) error { return attempt() },
		Explain: func(_ context.Context, err error) error { return err },
	}, segment.Cache{Folder: filepath.Join(r.root, "cache"), SmallBytes: r.smallBytes})
	r.runs++
	r.config.Segments.SetPrefix(fmt.Sprint("run", r.runs))
	r.tree = lsm.Open(r.config, contents)
}

// close ends a run, and checks that only the blobs of the published contents are left.
func (r *rig) close(published lsm.Contents) {
	r.tree.Close()
	if r.t.Failed() {
		return
	}
	r.free(published)
	assert.Equal(r.t, blobsOf(published), r.stored(), "the blobs that are left")
	assert.Zero(r.t, r.config.Indexes.Used(), "the budget that is still charged")
	assert.Empty(r.t, openFiles(r.root))
}

// openFiles returns the files under a folder that the process has open, on systems that say.
func openFiles(root string) (paths []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if path, _ := os.Readlink(link); strings.HasPrefix(path, root+"/") {
			paths = append(paths, path)
		}
	}
	return paths
}

// commit flushes the tree, frees unused blobs, and returns what a manifest would give back.
func (r *rig) commit() (contents lsm.Contents) {
	require.NoError(r.t, lsm.Flush(r.ctx, r.tree))
	encoded, err := cbor.Marshal(r.tree.Contents())
	require.NoError(r.t, errors.Join(err, cbor.Unmarshal(encoded, &contents), contents.Validate()))
	r.free(contents)
	return contents
}

// free deletes the blobs of unused segments, except those that have been published.
func (r *rig) free(published lsm.Contents) {
	kept := blobsOf(published)
	frees := segment.Blobs(r.config.Segments.TakeUnused(func(ref segment.Ref) bool { return slices.Contains(kept, ref.Blobs()[0]) }))
	if len(frees) > 0 {
		old := r.head
		r.head = fmt.Append(nil, frees)
		require.NoError(r.t, r.remote.Swap(r.ctx, job, state.Swap{Old: old, New: r.head, Needs: frees, Frees: frees}))
	}
}

// restart commits, and opens the tree again in a new run.
func (r *rig) restart() {
	contents := r.commit()
	r.close(contents)
	r.open(contents)
}

func (r *rig) stored() []string {
	names, err := r.spy.List(r.ctx, job)
	require.NoError(r.t, err)
	return distinct(names)
}

func blobsOf(contents lsm.Contents) (names []string) {
	for f := range contents.Files {
		names = append(names, f.Segment.Blobs()...)
	}
	return distinct(names)
}

func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func (r *rig) add(rows ...row) { require.NoError(r.t, r.tree.Add(r.ctx, bufferOf(rows...))) }
func (r *rig) settle()         { require.NoError(r.t, r.tree.Settle(r.ctx)) }

// scan returns all the live rows.
func (r *rig) scan() []row {
	view := r.tree.View()
	defer view.Release()
	rows, err := scan(r.ctx, view, sst.Everything)
	require.NoError(r.t, err)
	return rows
}

// find returns the live rows of some keys that have no tag and no sub-keys.
func (r *rig) find(keys ...string) []row {
	view := r.tree.View()
	defer view.Release()
	rows, err := find(r.ctx, view, new(lsm.Lookup), 0, keys)
	require.NoError(r.t, err)
	return rows
}

func scan(ctx context.Context, view *lsm.View, span sst.Span) (rows []row, err error) {
	err = view.Scan(ctx, span, func(r *sst.Row) error {
		rows = append(rows, copyOf(r))
		return nil
	})
	return rows, err
}

func find(ctx context.Context, view *lsm.View, lookup *lsm.Lookup, tag int64, keys []string) (rows []row, err error) {
	for i, key := range keys {
		lookup.Keys.Add([]byte(key), int32(i))
	}
	var wrongID error
	err = view.Find(ctx, lookup, tag, func(id int32, r *sst.Row) {
		if keys[id] != string(r.Key) {
			wrongID = fmt.Errorf("key %q came with the ID of %q", r.Key, keys[id])
		}
		rows = append(rows, copyOf(r))
	})
	return byKey(rows), cmp.Or(err, wrongID)
}

func waking(ctx context.Context, view *lsm.View, lookup *lsm.Lookup, p sst.Period, among hashes) (rows []row, err error) {
	err = view.Waking(ctx, lookup, p, among, func(r *sst.Row) { rows = append(rows, copyOf(r)) })
	return byKey(rows), err
}
