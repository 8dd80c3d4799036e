package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
)

// An Editor is a handle on one checkpoint for a tool that is not a run of the job. It never takes
// the lease. To make a change, call OwnerIsAlive to rule out a running owner, call Begin, write any
// new segments, and publish them with Swap.
type Editor struct {
	*Checkpoint
	// Damage is the reason why the head cannot be read, or nil. If it is set, the manifest is empty.
	Damage error

	listed []string // the blobs that the store had before the head was read
}

// OpenEditor reads a checkpoint and changes nothing. A missing or damaged one is not an error.
func OpenEditor(ctx context.Context, store state.Store, name string, log *slog.Logger) (_ *Editor, err error) {
	e := &Editor{Checkpoint: New(store, name, log)}
	e.local.Cache.Folder = segment.DefaultFolder()
	e.SetLocal(e.local)
	e.listed, err = e.load(ctx)
	if err != nil && (e.Exists() || errors.Is(err, ErrCorrupt)) {
		e.Damage = err
		e.manifest = Manifest{Entries: map[string]*Entry{}}
		return e, nil
	}
	return e, err
}

// View returns the manifest without copying it. The caller must not change it.
func (e *Editor) View() *Manifest { return &e.manifest }

// OwnerIsAlive watches the head for as long as its lease, and reports whether it changed.
func (e *Editor) OwnerIsAlive(ctx context.Context) (bool, error) {
	head, err := e.awaitChange(ctx, e.head, e.manifest.Lease)
	return err == nil && !bytes.Equal(head, e.head), err
}

// Begin must precede any write. It picks the editor's run id, and finds out which blobs the
// savepoints keep. A second call does nothing.
func (e *Editor) Begin(ctx context.Context) error {
	if e.run != "" {
		return nil
	}
	e.beginRun(e.manifest.Epoch)
	return e.loadSavepoints(ctx)
}

// BeginReplacement is Begin for a caller that will replace the whole manifest with one of the given
// epoch. The swap frees every blob that the checkpoint had.
func (e *Editor) BeginReplacement(epoch int64) {
	e.beginRun(epoch)
	e.manifest = Manifest{Epoch: epoch}
}

// Scratch returns the settings of trees that are on the local disk alone.
func (e *Editor) Scratch() lsm.Config { return e.local.Scratch(e.log) }

// Pin keeps an entry's files readable, even if a running job frees them, until the caller unpins
// them. It opens those in a folder, and downloads any others to the local disk. The caller must
// unpin them after an error too.
func (e *Editor) Pin(ctx context.Context, entry *Entry) (unpin func(), _ error) {
	var pinned []*segment.Segment
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, f := range entry.shortLivedFirst() {
		s := e.segments.Open(f.Segment)
		pinned = append(pinned, s)
		group.Go(func() error { return cmp.Or(s.ReadAt(ctx, make([]byte, 1), 0), s.Warm(ctx)) })
	}
	return func() {
		for _, s := range pinned {
			s.Release()
		}
	}, group.Wait()
}

// Rewrite replaces an entry's rows with those that a function makes of them, which have a horizon
// of their own. The caller must publish the entry.
func (e *Editor) Rewrite(ctx context.Context, entry *Entry, horizon int64, rewrite Rewrite) error {
	tree := e.newTree(horizon)
	defer tree.Close()
	if err := e.copyRows(ctx, tree, e.Checkpoint, entry, lsm.AllHashes, keepRow, rewrite); err != nil {
		return err
	}
	entry.Rows, entry.Unsorted = tree.Contents(), nil
	return nil
}

// CopySegment copies a segment that from can read, and returns the copy. It holds the segment in
// memory, unless that is larger than any file of a tree.
func (e *Editor) CopySegment(ctx context.Context, from *Editor, ref segment.Ref) (segment.Ref, error) {
	if ref.Bytes > 2*lsm.MaxFileBytes && !ref.Whole {
		return e.copyLog(ctx, from, ref)
	}
	data, err := from.segments.Download(ctx, ref)
	if err != nil {
		return segment.Ref{}, err
	}
	return e.segments.Upload(ctx, data)
}

// Swap publishes an edit, and frees orphaned blobs. If point has a name, the manifest from before
// the edit is kept as that savepoint. Swap returns [ErrDeposed] if the head has changed since it
// was read.
//
// The new manifest has the editor's run id and no lease, which fences an owner that was only
// frozen. The epoch does not change, so it shows whether the job has run since an edit.
func (e *Editor) Swap(ctx context.Context, point Savepoint, edit func(*Manifest)) error {
	return e.publishEdit(ctx, point, func(m *Manifest) {
		edit(m)
		m.Run, m.Lease = e.run, 0
	}, e.orphans(e.listed)...)
}
