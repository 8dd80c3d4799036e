package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// ErrCorrupt is wrapped by every error for a head or blob that is missing or damaged.
var ErrCorrupt = state.ErrCorrupt

// A Manifest describes a checkpoint, and is stored in its head. The field names here and in the
// types below are part of the format.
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
	// Owner is the host and process of that run, and Swapped is the time of the latest swap by the
	// clock of the process that made it. Safety depends on neither.
	Owner   string
	Swapped int64
	// Serial counts swaps, so that no two heads are equal.
	Serial int64
	// Last is the last batch that was committed.
	Last Stamp
	// Intent is the batch after Last, if its output may have begun.
	Intent *Intent
	// Drops are the names that the last code to run passed to Job.Drop.
	Drops []string
	// Entries holds what each source and stateful operator stores, by name.
	Entries map[string]*Entry
	// Savepoints are in order, oldest first.
	Savepoints []Savepoint
	// Abandoned names the savepoints that a rewind has taken out of the job's history.
	Abandoned []string
	// Edited is set from an offline edit until the next intent. Meanwhile, any batch after Last
	// that a sink has was made before the edit, and must not be repeated.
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
	// Watermark is the event time before which no later batch takes records. Fired is the end of
	// the last event-time window that was complete.
	Watermark, Fired int64
}

// Closed returns the time up to which every tick is closed after this batch.
func (s Stamp) Closed() int64 {
	if s.Closes {
		return s.Time
	}
	return s.Time - 1
}

// An Intent records everything that a batch depends on besides state, so that the batch can be
// repeated after a crash.
type Intent struct {
	Stamp Stamp
	// CatchUp is set on a batch for a missed tick, which has no input.
	CatchUp bool
	// Backlog is set while input that came during downtime is still to be read.
	Backlog bool
	// After is the Run of the previous batch's stamp.
	After  string
	Inputs map[string]Input // by source
	// Bounds are the event times that the batch accepted, and Newest is the latest that it saw.
	Bounds Bounds
	Newest int64
	// Furthest is the greatest event time that any partition has reached, whether or not that
	// partition has input in the batch.
	Furthest int64
	// Window is set on a batch that has no input and emits the event-time windows with that end. If
	// they are not complete yet, Updating names the operator that emits an early update.
	Window   int64
	Updating string `cbor:"Preview"`
}

// GiveUpAdvice is advice, for an error message, on how to give up a batch that cannot be finished.
const GiveUpAdvice = "give it up with `weir intent drop`, which reads its input again, or `weir intent skip`, which passes over it"

// Bounds are the earliest and the latest event time that a round accepts.
type Bounds struct{ Floor, Horizon int64 }

// An Input is what a batch took from one source.
type Input struct {
	Ranges []Range
	// LastFrame is the tag of the last frame that the batch took from the write-ahead log, or zero.
	LastFrame int64 `cbor:"Journal"`
}

// A Range moves a partition from one position to another, or forgets it.
type Range struct {
	Partition   string
	From, Until Position
	Forget      bool
}

// A Position is a place in a partition. Mark is a fingerprint, by which the source can tell whether
// the partition still holds the same data.
type Position struct {
	Offset int64
	Mark   string
}

// Clone returns a deep copy of the manifest.
func (m *Manifest) Clone() Manifest { return manifestCodec.Clone(*m) }

// SetContents gives m the progress and state of another manifest, and shares memory with it. The
// identity, ownership, savepoints and sharding of m stay as they are.
func (m *Manifest) SetContents(from *Manifest) {
	m.Last, m.Intent = from.Last, from.Intent
	m.Entries, m.Drops = from.Entries, from.Drops
	m.Abandoned, m.Edited = from.Abandoned, from.Edited
}

// PendingIntent returns the intent, or an empty one if no batch is unfinished.
func (m *Manifest) PendingIntent() *Intent { return cmp.Or(m.Intent, &Intent{}) }

// Names returns the sorted names of the entries that are of any of the kinds.
func (m *Manifest) Names(kinds ...Kind) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Entries)), func(name string) bool {
		return !slices.Contains(kinds, m.Entries[name].Layout.Kind)
	})
}

// Operators returns the sorted names of the entries that are neither sources nor sinks.
func (m *Manifest) Operators() []string {
	ends := m.Names(Source, Sink)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Entries)), func(name string) bool { return slices.Contains(ends, name) })
}

// EnsureEntry returns the named entry. If there is none, it adds an empty one with the layout.
func (m *Manifest) EnsureEntry(name string, layout Layout) *Entry {
	if m.Entries[name] == nil {
		m.Entries[name] = &Entry{Layout: layout, Positions: map[string]Position{}}
	}
	return m.Entries[name]
}

// DropEntry removes an entry. If no entry on event time is left, it resets the watermark.
func (m *Manifest) DropEntry(name string) {
	delete(m.Entries, name)
	for _, e := range m.Entries {
		if e.Layout.EventTime {
			return
		}
	}
	m.Last.Watermark, m.Last.Fired = 0, 0
}

// Segments returns, by name, the segments of the manifest's entries, and those that hold its
// savepoints' manifests. It does not include the segments that those manifests refer to.
func (m *Manifest) Segments() map[string]segment.Ref {
	all := map[string]segment.Ref{}
	for _, e := range m.Entries {
		for ref := range e.Segments {
			all[ref.Name] = *ref
		}
	}
	for _, p := range m.Savepoints {
		all[p.Manifest.Name] = p.Manifest
	}
	return all
}

var manifestCodec = mustCodec[Manifest]()

// encode refuses a manifest that decodeManifest would refuse, so the last good head stays in place.
func (m *Manifest) encode() ([]byte, error) {
	if err := m.validate(); err != nil {
		return nil, retry.Permanent(fmt.Errorf("the checkpoint's next manifest could not be read back, so it is not written: %w", err))
	}
	return encodeEnvelope(manifestCodec, *m)
}

func decodeManifest(head []byte) (Manifest, error) {
	m, err := decodeEnvelope(manifestCodec, head, func(m *Manifest) error {
		if versionOf(head) == 1 {
			return cmp.Or(m.readVersion1(head), m.validate())
		}
		return m.validate()
	})
	switch {
	case errors.Is(err, errNewer):
		return m, retry.Permanent(fmt.Errorf("the checkpoint %w", err))
	case err != nil:
		return m, retry.Permanent(fmt.Errorf("%w: its manifest %w; put a backup in its place with `weir copy --replace`", ErrCorrupt, err))
	}
	return m, nil
}
