package file

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// A missing file is remembered for a while, so that it is not read twice if it comes
// back. Its folder may have been moved away or unmounted, which takes longer to mend.
const (
	fileMemory   = time.Minute
	folderMemory = time.Hour
)

// lose records that a cursor has no file in the listing.
func (s *scan) lose(c *cursor) {
	if !c.isMissing() {
		s.before[c.path] = c.position
		c.MissingSince = uint32(s.now.Unix())
	}
	c.Flags.set(folderAway, s.isAway(filepath.Dir(c.path)))
	if e := s.detached[c]; e != nil {
		if c.isBare() {
			c.Scope = s.scope
		}
		if e != c.file {
			c.take(e, s.now)
			c.noteOpening()
		}
		return
	}
	if c.file != nil || !c.searched {
		c.Flags.set(unread, c.Flags.has(unread) || c.isBehind() && !c.isEmpty() || c.carried != "" && !c.Flags.has(cut))
		c.watched = c.file != nil
		s.lost = append(s.lost, c)
	}
	c.release()
	c.file = nil
}

func (s *scan) isAway(dir string) bool {
	_, err := s.readDir(dir)
	return isGone(err)
}

// reportLost logs the files that have just been lost, and counts any input that was lost with them.
func (s *scan) reportLost() {
	var removed []string
	for _, c := range s.lost {
		if c.Flags.has(folderAway|history|copied) || c.Scope != s.scope && !c.isBare() || !s.wasListed(c) {
			continue
		}
		successor := s.owner[s.byPath[c.path]]
		if successor != nil && successor.ID == c.ID && successor.expected == 0 {
			successor.expected = c.offset
		}
		switch {
		case c.Flags.has(unread):
			s.reportUnread(c)
		case c.hasSnapshot || c.Flags.has(rotated) || c.isEmpty() && (c.watched || successor == nil || s.hasNewGeneration(c.path)):
		case successor != nil && s.growing && !c.watched:
			s.feed.Skip(1, fmt.Errorf("file: %q was replaced or truncated while the job was down, and no copy was found; "+
				"anything that it had past byte %d is gone", c.path, c.offset))
		case successor != nil:
			s.feed.Logger().Warn("file was replaced or truncated; what it holds now is new input", "path", c.path)
		case s.growing && !c.watched:
			removed = append(removed, c.path)
		}
	}
	if len(removed) > 0 {
		s.feed.Logger().Warn("files were removed while the job was down, with anything that had been added to them", "files", len(removed), "first", slices.Min(removed))
	}
}

// hasNewGeneration reports whether this scan found what an empty live file may have become.
func (s *scan) hasNewGeneration(live string) bool {
	return slices.ContainsFunc(slices.Concat(s.free().byOrigin[live], s.free().byUncompressed[live]), func(e *entry) bool {
		return e.path != live && s.added[s.owner[e]]
	})
}

// wasListed reports whether a lost cursor had not already been found missing by an earlier run.
func (s *scan) wasListed(c *cursor) bool { return c.saved.MissingSince == 0 || c.Flags.has(unread) }

func (r *run) reportUnread(c *cursor) {
	r.feed.Skip(1, fmt.Errorf("file: %q was removed, replaced or truncated before it was read to its end; what it had past byte %d is gone", c.path, c.offset))
	c.Flags.set(unread, false)
	c.carried = ""
}

// isAbandoned reports whether a file has been both missing and quiet for so long
// that it is read for the last time.
func (c *cursor) isAbandoned(now time.Time) bool {
	return c.isMissing() && c.absence(now) >= fileMemory && (c.file == nil || now.Sub(c.changed) >= fileMemory)
}

func (c *cursor) absence(now time.Time) time.Duration {
	return now.Sub(time.Unix(int64(c.MissingSince), 0))
}

// expires reports whether it is time to forget a cursor. None expires while the patterns match
// nothing at all, since their disk may be unmounted and no new cursors are piling up.
func (r *run) expires(c *cursor, now time.Time) bool {
	switch {
	case !c.isMissing() || c.file != nil || !r.matchesAny:
		return false
	case c.Flags.has(folderAway):
		return c.absence(now) >= folderMemory
	}
	return c.isAbandoned(now) || !r.follows || c.isEmpty() || !r.wants(c)
}

// forgetMissing lets go of the files that have been missing for long enough.
func (r *run) forgetMissing(now time.Time) {
	r.cursors = slices.DeleteFunc(r.cursors, func(c *cursor) bool {
		if c.isMissing() && (!r.follows || c.isAbandoned(now)) {
			c.release()
			c.file = nil
		}
		if !r.expires(c, now) {
			return false
		}
		if r.wants(c) && c.Flags.has(unread) {
			r.reportUnread(c)
		}
		r.partitions.forget(c)
		return true
	})
}
