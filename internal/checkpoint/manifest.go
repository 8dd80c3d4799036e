// Package checkpoint is the format of a job's checkpoint and the protocol that
// changes it, written once above state.Store. docs/format.md draws the format.
//
// The store's head holds the manifest. It refers to segments, which hold the
// operators' state and are written first, so swapping the head is the only
// commit point.
package checkpoint

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// ErrCorrupt marks a checkpoint with a piece that is missing or damaged.
var ErrCorrupt = state.ErrCorrupt

// A Manifest is the root of a checkpoint. Field names are part of the format.
type Manifest struct {
	// Identity is random, and fixed when the checkpoint is first made.
	Identity string
	// Epoch counts the runs that have owned the checkpoint, and Run is the
	// random id of the latest.
	Epoch int64
	Run   string
	// Lease is how long the head must stay unchanged before another run may
	// take over. It is zero once the owner has released it.
	Lease time.Duration
	// Owner is the host and process of that run, and Swapped the time of the
	// latest swap by its maker's clock. Both are only for people to read.
	Owner   string
	Swapped int64
	// Serial counts swaps, so that no two heads are equal.
	Serial int64
	// Last is the last batch that was committed.
	Last Stamp
	// Intent is the batch after Last, if its output may have begun.
	Intent *Intent
	// Drops are the names that the last code to run was willing to drop.
	Drops []string
	// Entries holds what each source and stateful operator stores, by name.
	Entries map[string]*Entry
	// Savepoints are oldest first.
	Savepoints []Savepoint
	// Abandoned names those that a rewind has left on another path.
	Abandoned []string
	// Edited is set from an edit until the next intent. A sink can then have no
	// later batch that agrees with the manifest.
	Edited   bool
	Sharding Sharding
}

// A Stamp identifies a batch.
type Stamp struct {
	ID int64
	// Time is the batch's tick, in nanoseconds since the Unix epoch.
	Time int64
	// Closes is set on the last batch of a tick.
	Closes bool
	// Run is the run that made the batch. A store that loses a commit may give
	// its id to another batch, but not in the same run.
	Run string
	// Watermark is the event time before which no later batch takes records,
	// and Fired the end of the last event-time window that was complete.
	Watermark, Fired int64
}

// Closed returns the time up to which every tick is closed after this batch.
func (s Stamp) Closed() int64 {
	if s.Closes {
		return s.Time
	}
	return s.Time - 1
}

// An Intent is all that a batch depends on beside state.
type Intent struct {
	Stamp Stamp
	// CatchUp is set on a batch for a missed tick, which has no input.
	CatchUp bool
	// Backlog is set while input that came during downtime is still to be read.
	Backlog bool
	// After is the Run of the batch before.
	After  string
	Inputs map[string]Input // by source
	// Bounds are the event times that the batch took, and Newest the latest it had.
	Bounds Bounds
	Newest int64
	// Furthest is the greatest mark of any partition, with or without input in the batch.
	Furthest int64
	// Window is set on a batch, with no input, for the event-time windows with
	// that end. If they are not complete, Preview names the operator that shows its own.
	Window  int64
	Preview string
}

// Bounds are the earliest and the latest event time that a round accepts.
type Bounds struct{ Floor, Horizon int64 }

// An Input is what a batch took from one source.
type Input struct {
	Ranges []Range
	// Journal is the tag of the last saved frame that the batch took, or zero.
	Journal int64
}

// A Range moves a partition from one position to another, or forgets it.
type Range struct {
	Partition   string
	From, Until Position
	Forget      bool
}

// A Position is a place in a partition.
type Position struct {
	Offset int64
	Mark   string
}

// An Entry is what is stored under one name.
type Entry struct {
	Layout    Layout
	Positions map[string]Position
	Log       Log
	// Span is the length of the [Span] that the log is for, if it has one and that is known.
	Span *time.Duration
	// HasLedger is set on a sink that has taken the last batch.
	HasLedger bool
	// Base changes when a sink's ledger is reset, and the ledger then copies it.
	Base string
	// Skips are what a source is to pass over, until it is past them.
	Skips []Skip
}

// A Skip is the offsets of a partition from From up to, but not including, Until.
type Skip struct {
	Partition   string
	From, Until int64
}

// dropEntry starts event time afresh once nothing is left that follows it.
func (m *Manifest) dropEntry(name string) {
	delete(m.Entries, name)
	for _, e := range m.Entries {
		if e.Layout.EventTime {
			return
		}
	}
	m.Last.Watermark, m.Last.Fired = 0, 0
}

// SavedBlock returns the partition by which a skip names a frame of a source's
// log. Its offsets count the frame's records.
func SavedBlock(tag int64) string { return fmt.Sprintf(savedBlock, tag) }

const savedBlock = "saved-block-%d"

// passed reports whether a source has committed all that a skip covers.
func (e *Entry) passed(s Skip) bool {
	var tag int64
	if _, err := fmt.Sscanf(s.Partition, savedBlock, &tag); err == nil {
		return tag <= e.Log.Expired
	}
	return s.Until <= e.Positions[s.Partition].Offset
}

// segments returns those that the manifest refers to, without what its
// savepoints do in turn.
func (m *Manifest) segments() (all []Segment) {
	for _, e := range m.Entries {
		all = append(all, e.Log.Segments...)
	}
	for _, p := range m.Savepoints {
		all = append(all, p.Manifest)
	}
	return all
}

func (m *Manifest) blobs() map[string]bool {
	names := map[string]bool{}
	for _, name := range blobsOf(m.segments()) {
		names[name] = true
	}
	return names
}

var manifestCodec = mustCodec[Manifest]()

// encode refuses what decodeManifest would, so the last good head stays in place.
func (m *Manifest) encode() ([]byte, error) {
	if err := m.validate(); err != nil {
		return nil, retry.Permanent(fmt.Errorf("the checkpoint's next manifest could not be read back, so it is not written: %w", err))
	}
	return seal(manifestCodec, *m)
}

func decodeManifest(head []byte) (Manifest, error) {
	m, err := unsealValid(manifestCodec, head, (*Manifest).validate)
	switch {
	case errors.Is(err, errNewer):
		return m, retry.Permanent(fmt.Errorf("the checkpoint %w", err))
	case err != nil:
		return m, retry.Permanent(fmt.Errorf("%w: its manifest %w; put a backup in its place with `weir copy --replace`", ErrCorrupt, err))
	}
	return m, nil
}

func corrupt(format string, args ...any) error {
	return retry.Permanent(fmt.Errorf("%w: %s; `weir verify` shows what is whole, and `weir rewind` goes back to that; or put a backup in its place with `weir copy --replace`",
		ErrCorrupt, fmt.Sprintf(format, args...)))
}
