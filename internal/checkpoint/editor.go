package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"log/slog"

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
	e.run = RandomID()
	return e.loadSavepoints(ctx)
}

// BeginReplacement is Begin for a caller that will replace the whole manifest with one of the given
// epoch. The swap frees every blob that the checkpoint had.
func (e *Editor) BeginReplacement(epoch int64) {
	e.run = RandomID()
	e.manifest = Manifest{Epoch: epoch}
}

// WriteLog writes a log that holds frames, to be published in place of old.
func (e *Editor) WriteLog(ctx context.Context, old Log, frames []Frame) (Log, error) {
	defer e.recent.trim()
	log, _, err := e.writeChange(ctx, Log{}, Change{Frames: frames, Expired: old.Expired, Keys: old.Keys})
	return log, err
}

// CopySegment copies a segment that from can read, and returns the name of the copy.
func (e *Editor) CopySegment(ctx context.Context, from *Editor, s Segment) (string, error) {
	data, err := from.readBytes(ctx, s)
	if err != nil {
		return "", err
	}
	s.Name = e.nextSegment()
	return s.Name, s.eachBlob(data, func(name string, part []byte) error { return e.put(ctx, name, part) })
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
