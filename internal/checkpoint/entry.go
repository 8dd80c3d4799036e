package checkpoint

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
)

// An Entry is what one source, sink or operator stores.
type Entry struct {
	Layout    Layout
	Positions map[string]Position
	// EventTimes are how far each partition has come, by source, for an EventTime operator.
	EventTimes map[string]map[string]int64 `cbor:",omitempty"`
	// Rows are an operator's state, or a source's write-ahead log.
	Rows lsm.Contents `cbor:",omitzero"`
	// Unsorted has rows that are still as format version 1 wrote them. A run sorts them as it starts.
	Unsorted []LogSegment `cbor:",omitempty"`
	Memo     Memo         `cbor:",omitzero"`
	// Span is that of [Claims.Spans] for the code that last ran. It is nil if the operator has none,
	// or if it was not recorded.
	Span *time.Duration `cbor:",omitempty"`
	// HasLedger is set on a sink that has taken the last batch.
	HasLedger bool `cbor:",omitempty"`
	// Base is a random id that changes when a sink's ledger is reset. The next ledger copies it.
	Base string `cbor:",omitempty"`
	// Skips are the offsets that a source must pass over. Each is removed once it is passed.
	Skips []Skip `cbor:",omitempty"`
}

// SetEventTime sets the time of one partition among some [Entry.EventTimes].
func SetEventTime(times map[string]map[string]int64, source, partition string, at int64) {
	if times[source] == nil {
		times[source] = map[string]int64{}
	}
	times[source][partition] = at
}

// A Memo is what an operator remembers beside its rows.
type Memo struct {
	// Keys is how many keys or records it holds. That is an estimate if some are not in memory.
	Keys int `cbor:",omitempty"`
	// Started says that it has had a batch.
	Started bool `cbor:",omitempty"`
	// Woken is the time up to which it has handled the rows that wake.
	Woken int64 `cbor:",omitempty"`
	// Lifetime is the one that the rows' times were written for.
	Lifetime Lifetime `cbor:",omitzero"`
}

// A Lifetime says how an operator's values end.
type Lifetime struct {
	// Span is the TTL, the span of a join or the gap of a session window. It is zero if there is
	// none, and [UnknownSpan] if it was not recorded.
	Span time.Duration `cbor:",omitempty"`
	// Watched says that something is emitted when a value ends, so that its row must wake.
	Watched bool `cbor:",omitempty"`
}

// UnknownSpan differs from any span that code can have.
const UnknownSpan = -1

// Segments yields each reference to a segment, for the caller to read or change. A segment may
// have several.
func (e *Entry) Segments(yield func(*segment.Ref) bool) {
	for f := range e.Rows.Files {
		if !yield(&f.Segment) {
			return
		}
	}
	for i := range e.Unsorted {
		if !yield(&e.Unsorted[i].Ref) {
			return
		}
	}
}

// shortLivedFirst returns the entry's files, starting with those of its smallest layers. A running
// job merges those away soonest.
func (e *Entry) shortLivedFirst() []lsm.StoredFile {
	bytes := func(layer []lsm.StoredFile) int { return (&lsm.Contents{Layers: [][]lsm.StoredFile{layer}}).Bytes() }
	layers := slices.Clone(e.Rows.Layers)
	slices.SortStableFunc(layers, func(a, b []lsm.StoredFile) int { return bytes(a) - bytes(b) })
	return slices.Concat(layers...)
}

// HasRows reports whether the entry refers to any segment.
func (e *Entry) HasRows() bool { return len(e.Rows.Layers)+len(e.Unsorted) > 0 }

// Bytes returns the size of the entry's rows.
func (e *Entry) Bytes() int {
	n := e.Rows.Bytes()
	for _, s := range e.Unsorted {
		n += s.Bytes
	}
	return n
}

// LatestTag returns the highest tag that the entry has had, if its rows have tags.
func (e *Entry) LatestTag() int64 {
	latest := e.Rows.Horizon
	for f := range e.Rows.Files {
		latest = max(latest, f.Summary.Last.Tag)
	}
	for _, s := range e.Unsorted {
		latest = max(latest, s.Last)
	}
	return latest
}

// Expire drops the rows with tags up to and including tag.
func (e *Entry) Expire(tag int64) {
	e.Rows.Expire(tag)
	e.Unsorted = slices.DeleteFunc(e.Unsorted, func(s LogSegment) bool { return s.Last <= tag })
}

// A Skip is the offsets of a partition from From up to, but not including, Until.
type Skip struct {
	Partition   string
	From, Until int64
}

// SavedBlock returns the partition name by which a [Skip] refers to one frame of a source's
// write-ahead log. The offsets of that partition count the frame's records.
func SavedBlock(tag int64) string { return fmt.Sprintf(savedBlock, tag) }

const savedBlock = "saved-block-%d"

// Passed reports whether a source has committed every offset that a skip covers.
func (e *Entry) Passed(s Skip) bool {
	var tag int64
	if _, err := fmt.Sscanf(s.Partition, savedBlock, &tag); err == nil {
		return tag <= e.Rows.Horizon
	}
	return s.Until <= e.Positions[s.Partition].Offset
}
