package checkpoint

import (
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
)

// Format version 1 kept each entry's state in a log of unsorted frames, and had no fields for some
// things that version 2 has. A manifest is converted as it is decoded. Its logs stay as they are,
// in [Entry.Unsorted], until a run adopts the checkpoint and sorts them into rows.

// A LogSegment is a segment of such a log.
type LogSegment struct {
	segment.Ref
	// Last is the highest of its tags.
	Last int64
}

type manifestVersion1 struct {
	Entries map[string]*struct {
		Layout struct{ Window string }
		Log    struct {
			Segments []LogSegment
			Expired  int64
			Keys     int
		}
	}
}

var version1Codec = mustCodec[manifestVersion1]()

const (
	// unknownTags differs from the tags of any key.
	unknownTags = "?"
	// untilWatermark was the window of a waiting room.
	untilWatermark = "until the watermark"
)

// readVersion1 completes a manifest that was decoded from a head of version 1.
func (m *Manifest) readVersion1(head []byte) error {
	old, err := decodeEnvelope(version1Codec, head, func(*manifestVersion1) error { return nil })
	for name, stored := range old.Entries {
		e := m.Entries[name]
		if e == nil {
			continue
		}
		e.Unsorted, e.Rows.Horizon = stored.Log.Segments, stored.Log.Expired
		e.Memo = Memo{Keys: stored.Log.Keys, Started: e.HasRows()}
		e.readKindVersion1()
		if !e.Layout.readWindowVersion1(stored.Layout.Window) {
			return fmt.Errorf("entry %q has a window of %q", name, stored.Layout.Window)
		}
	}
	return err
}

func (e *Entry) readKindVersion1() {
	switch e.Layout.Kind {
	case KeyedState:
		e.Layout.KeyTags, e.Memo.Lifetime.Span = unknownTags, UnknownSpan
		if e.Span != nil {
			e.Memo.Lifetime.Span = *e.Span
		}
	case KeyedWindow:
		e.Layout.KeyTags = unknownTags
	case EventClock: // Each time was a position, with the source as its mark.
		e.EventTimes = map[string]map[string]int64{}
		for name, saved := range e.Positions {
			SetEventTime(e.EventTimes, saved.Mark, strings.TrimPrefix(name, saved.Mark+"/"), saved.Offset)
		}
		clear(e.Positions)
	}
}

func (l *Layout) readWindowVersion1(text string) (ok bool) {
	if text == untilWatermark {
		l.Kind = WaitingRoom
	}
	length, slide, isWindow := strings.Cut(text, " every ")
	if isWindow {
		l.Window.Length, _ = time.ParseDuration(length)
		l.Window.Slide, _ = time.ParseDuration(slide)
	}
	return !isWindow || min(l.Window.Length, l.Window.Slide) > 0
}

// Describe returns a text of the layouts, apart from those of sinks. It goes into the signature
// that shards store, and so it is as version 1 had it.
func (c Claims) Describe() string {
	type described struct {
		Kind       Kind
		Key, Value codec.Schema
		Window     string
		EventTime  bool
	}
	all := map[string]described{}
	for name, l := range c.Layouts {
		if u, ok := c.Upgrades[name]; ok {
			l = u.From
		}
		switch l.Kind {
		case Sink: // Only the leader may have those.
		case WaitingRoom:
			all[name] = described{RecordWindow, l.Key, l.Value, untilWatermark, l.EventTime}
		default:
			all[name] = described{l.Kind, l.Key, l.Value, l.Window.String(), l.EventTime}
		}
	}
	return fmt.Sprint(all)
}

// onlyFrame returns the contents of a segment that has one frame, as a savepoint's had.
func onlyFrame(data []byte) []byte {
	r := codec.Reader{Bytes: data}
	r.Int()
	return r.Blob()
}
