package checkpoint

import (
	"cmp"
	"math"
	"slices"
)

// A Log is a sequence of frames, stored in segments. An operator rebuilds its state by reading the
// frames in order. Each frame has a tag, such as the end of a pane, by which it expires. Tags never
// decrease, except in an operator on event time.
type Log struct {
	Segments []Segment
	// Expired is the highest tag that is no longer needed.
	Expired int64
	// Keys is how many keys or records the operator holds.
	Keys int
	// Base describes the last snapshot, and Deltas is the number of bytes added since.
	Base   Base
	Deltas int
}

// A Base is the size of a snapshot of the frames with one tag.
type Base struct {
	Tag         int64
	Bytes, Keys int
}

// A Segment is a sequence of whole frames, cut into as many blobs as it needs.
type Segment struct {
	Name     string
	Bytes    int
	Checksum uint32
	// First and Last are the lowest and the highest of its tags that no snapshot has superseded.
	First, Last int64
	// Level is how many times its frames have been merged.
	Level int
}

// Forever is the tag of frames that never expire.
const Forever = math.MaxInt64

// A Frame is the unit in which a log is written and expires.
type Frame struct {
	Tag  int64
	Data []byte
}

// ByTag compares frames by their tags.
func ByTag(a, b Frame) int { return cmp.Compare(a.Tag, b.Tag) }

// A Change is what one commit does to one log.
type Change struct {
	Frames []Frame
	// Snapshot says that the frames supersede every earlier frame whose tag is at least their
	// lowest. A reader may still be given superseded frames first.
	Snapshot bool
	// Rewrite says that the frames replace the whole log.
	Rewrite bool
	// Expired and Keys are the log's new values.
	Expired int64
	Keys    int
	// Positions, unless they are nil, replace the entry's.
	Positions map[string]Position
}

// AnyTag is passed to NeedsSnapshot for a log whose snapshots have several tags.
const AnyTag = 0

const (
	// Deltas of fewer bytes than snapshotSlack are cheaper to keep than to replace.
	snapshotSlack = 32 << 10
	// Segments of less than mergeBelow bytes are merged mergeWidth at a time, so their number grows
	// with the logarithm of the number of commits.
	mergeWidth = 16
	mergeBelow = 512 << 10
)

// NeedsSnapshot reports whether the next change with this tag should be a
// snapshot: because it is the first, because deltas have outgrown the last
// one, or because most of that one's keys have gone.
func (l Log) NeedsSnapshot(tag int64) bool {
	return l.Base.Tag != tag && tag != AnyTag ||
		l.Deltas > l.Base.Bytes+snapshotSlack ||
		l.Keys < l.Base.Keys/2 && l.Base.Bytes > snapshotSlack
}

// with returns the log after a change whose frames, if any, are in added. It
// also returns the segments that are no longer needed.
func (l *Log) with(change Change, added *Segment) (next Log, dropped []Segment) {
	next = *l
	next.Segments = nil
	next.Expired = max(l.Expired, change.Expired)
	next.Keys = change.Keys
	snapshot := change.Snapshot && added != nil
	for _, s := range l.Segments {
		if snapshot {
			s.Last = min(s.Last, added.First-1)
		}
		if change.Rewrite || s.Last <= next.Expired || s.Last < s.First {
			dropped = append(dropped, s)
		} else {
			next.Segments = append(next.Segments, s)
		}
	}
	if added != nil {
		next.Segments = append(next.Segments, *added)
		next.Deltas += added.Bytes
	}
	if snapshot {
		next.Base, next.Deltas = Base{added.First, added.Bytes, change.Keys}, 0
	}
	return next, dropped
}

// Expire drops the frames with tags up to and including tag.
func (l *Log) Expire(tag int64) { *l, _ = l.with(Change{Expired: tag, Keys: l.Keys}, nil) }

// Bytes returns the size of the log's segments.
func (l Log) Bytes() (n int) {
	for _, s := range l.Segments {
		n += s.Bytes
	}
	return n
}

// LatestTag returns the highest tag that the log has had.
func (l Log) LatestTag() int64 {
	latest := l.Expired
	for _, s := range l.Segments {
		latest = max(latest, s.Last)
	}
	return latest
}

// since returns the segments that an earlier state of the log lacks. A change
// adds at most one, at the end.
func (l *Log) since(earlier Log) []Segment {
	last := l.Segments[max(len(l.Segments)-1, 0):]
	if len(last) == 1 && slices.Contains(earlier.Segments, last[0]) {
		return nil
	}
	return last
}

// mergeable returns the last segments of the log if they should become one.
func (l *Log) mergeable() []Segment {
	if len(l.Segments) < mergeWidth {
		return nil
	}
	tail := l.Segments[len(l.Segments)-mergeWidth:]
	if slices.ContainsFunc(tail, func(s Segment) bool { return s.Level != tail[0].Level || s.Bytes >= mergeBelow }) {
		return nil
	}
	return tail
}
