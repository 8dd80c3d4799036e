package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/window"
)

// ErrIncompatible means that the job's code cannot take the checkpoint over.
var ErrIncompatible = errors.New("the checkpoint does not fit the job")

// A Kind says what the rows of an entry hold.
type Kind string

// These are the kinds of entry.
const (
	Source       Kind = "source"
	Sink         Kind = "transactional sink"
	KeyedState   Kind = "keyed state"
	KeyedWindow  Kind = "keyed window"
	RecordWindow Kind = "record window"
	Sessions     Kind = "session window"
	Join         Kind = "join in time"
	WaitingRoom  Kind = "waiting room"
	EventClock   Kind = "event-time clock"
)

// Waiting is the suffix of the name under which an operator keeps the records that wait for the
// watermark.
const Waiting = " (waiting)"

// WaitingTag returns the tag of such a record with an event time: the end of its second.
func WaitingTag(at int64) int64 { return grid.Floor(at, time.Second) + int64(time.Second) }

// AppendItem appends the sub-key of a session or of a join's value. A session's number is its
// start. The side is 1 for the right of a join, and otherwise 0.
func AppendItem(sub []byte, side byte, number int64) []byte {
	return binary.BigEndian.AppendUint64(append(sub, side), uint64(number)^1<<63) // Flipping the sign keeps the order.
}

// ParseItem reverses [AppendItem].
func ParseItem(sub []byte) (side byte, number int64, _ error) {
	if len(sub) != 9 {
		return 0, 0, segment.Corruptf("a row has a sub-key of %d bytes", len(sub))
	}
	return sub[0], int64(binary.BigEndian.Uint64(sub[1:]) ^ 1<<63), nil
}

// A Layout is the shape of what an operator stores.
type Layout struct {
	Kind       Kind
	Key, Value codec.Schema
	// KeyTags are the struct tags within the key's type. They are not in its schema, and yet they
	// change its bytes, by which rows are found.
	KeyTags string `cbor:",omitempty"`
	// Window is zero unless the entry is a keyed window or a record window.
	Window Window `cbor:"Grid,omitzero"`
	// EventTime is set if its times are those of records, not of batches.
	EventTime bool
}

// A Window is the length and the slide of a sliding or a tumbling window.
type Window struct{ Length, Slide time.Duration }

// Grid returns the arithmetic of the window.
func (w Window) Grid() grid.Windows { return grid.Windows{Spec: window.Sliding(w.Length, w.Slide)} }

// String returns the empty string if there is no window.
func (w Window) String() string {
	if w == (Window{}) {
		return ""
	}
	return w.Grid().String()
}

// A changedType is a difference between layouts that a migration can resolve.
type changedType struct{ error }

// reads returns nil if code with layout l can take over e.
func (l Layout) reads(e *Entry) error {
	stored := e.Layout
	switch {
	case l.Kind != stored.Kind:
		return fmt.Errorf("it is stored as a %s, but is now a %s", stored.Kind, l.Kind)
	case l.Kind == Source && !e.HasRows():
		return nil // Positions do not depend on the record type.
	case l.EventTime != stored.EventTime:
		return errors.New("it has changed between batch time and event time")
	case l.Window != stored.Window:
		return fmt.Errorf("its window was %s, but is now %s", stored.Window, l.Window)
	}
	if err := l.Key.Reads(stored.Key); err != nil {
		return changedType{fmt.Errorf("in its key, %w", err)}
	}
	if !maps.Equal(l.Key, stored.Key) {
		return changedType{errors.New("its key has gained a field")}
	}
	if err := l.Value.Reads(stored.Value); err != nil {
		return changedType{fmt.Errorf("in its value, %w", err)}
	}
	return nil
}
