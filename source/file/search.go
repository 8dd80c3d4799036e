package file

import (
	"path/filepath"
	"slices"
	"strings"
)

// Each search offers the files that may have a cursor's text, likeliest first.

// inPlace offers the file at the cursor's path, unless that is known to be another.
func (m *matching) inPlace(c *cursor) []*entry {
	if e := m.byPath[c.path]; e != nil && (e == c.file || c.ID == 0 || c.ID == e.id()) {
		return []*entry{e}
	}
	return nil
}

// renamed offers the listed file with the cursor's identity. One that has become NAME.old
// may have been put aside for a longer version of itself, which is then the text.
func (m *matching) renamed(c *cursor) []*entry {
	return slices.DeleteFunc(slices.Clone(m.free().byID[c.ID]), func(e *entry) bool {
		return e.path == c.path+".old" && continues(m.byPath[c.path], e)
	})
}

// continues reports whether a file starts with all the text of another.
func continues(successor, e *entry) bool {
	end, err := e.end()
	return err == nil && successor != nil && successor.verify(nil, position{place: end}) == nil
}

// setAside offers the cursor's own file, under a name that is not listed, if the file
// that has taken its place may only share a header with it. An editor's backup is
// different: there the new file is the text, corrected.
func (m *matching) setAside(c *cursor) []*entry {
	successor := m.byPath[c.path]
	if successor == nil || c.isMissing() || c.opening.isLong() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.neighboursOf(c).byID[c.ID]), func(e *entry) bool {
		return isBackup(e.path) || continues(successor, e)
	})
}

// generations offers the files that rotation or compression may have made of the
// cursor's, oldest first, and then whatever has taken its place. Copies come last, since
// they may be incomplete.
func (m *matching) generations(c *cursor) []*entry {
	if c.isEmpty() || len(m.free().all) == 0 {
		return nil
	}
	var fresh, copies, successor []*entry
	for _, e := range m.named(c) {
		if m.isLikelyCopy(e, c) {
			copies = append(copies, e)
		} else {
			fresh = append(fresh, e)
		}
	}
	if e := m.byPath[c.path]; e != nil && !c.wasRemoved() {
		successor = append(successor, e)
	}
	isHeld := c.handle != nil && c.stillReadable() != nil
	if isHeld && len(fresh) > 0 {
		return nil // its writer may not have let go of it yet, so it is read on, and they are copies
	}
	if isHeld || c.wasSearchedFor() {
		copies = nil
	}
	return slices.Concat(fresh, successor, copies)
}

// named returns the files that are named as if they came from the cursor's, oldest first.
func (m *matching) named(c *cursor) []*entry {
	free := m.free()
	files := slices.Concat(free.byUncompressed[uncompressed(c.path)], free.byOrigin[c.path])
	if from := origin(c.path); m.live[from] {
		files = append(files, free.byOrigin[from]...)
	}
	files = slices.DeleteFunc(files, func(e *entry) bool { return !m.isGeneration(e, c) })
	slices.SortFunc(files, byAge)
	return slices.Compact(files)
}

// isGeneration reports whether e is named as if it came from the cursor's file. Sharing
// an origin is not enough unless that is live: files that are named by their dates do too.
func (m *matching) isGeneration(e *entry, c *cursor) bool {
	if e.path == c.path || uncompressed(e.path) == uncompressed(c.path) {
		return e.path != c.path
	}
	from := origin(e.path)
	return from != e.path && (from == c.path || from == origin(c.path) && m.live[from])
}

// isLikelyCopy reports whether e was a copy at the last scan, is being compressed from
// a file other than the cursor's, or is a version that was put aside.
func (m *matching) isLikelyCopy(e *entry, c *cursor) bool {
	plain := uncompressed(e.path)
	return m.copies[e.path] || e.path == c.path+".old" && continues(m.byPath[c.path], e) || plain != e.path && plain != c.path && m.byPath[plain] != nil
}

// beside offers the files in the cursor's folder that are not listed: its own under
// any name, and those whose names start alike. That is tried once, when it is lost.
func (m *matching) beside(c *cursor) []*entry {
	if c.wasSearchedFor() {
		return nil
	}
	neighbours := m.neighboursOf(c)
	if c.isEmpty() {
		return neighbours.byID[c.ID]
	}
	return slices.Concat(neighbours.byID[c.ID], neighbours.startingWith(strings.TrimSuffix(c.path, filepath.Ext(c.path))))
}

func (m *matching) neighboursOf(c *cursor) *index {
	dir := filepath.Dir(c.path)
	if m.neighbours[dir] == nil {
		var files []*entry
		for _, path := range m.unlisted(dir) {
			if e := m.stat(path); e != nil {
				files = append(files, e)
			}
		}
		m.neighbours[dir] = newIndex(files)
	}
	return m.neighbours[dir]
}

// elsewhere offers the files that a move to another disk may have made of the cursor's.
// A short text could be there by chance, so that must have the same name, and turn up
// just as the cursor's file goes.
func (m *matching) elsewhere(c *cursor) []*entry {
	var files []*entry
	switch {
	case c.isEmpty() || c.wasRemoved():
	case c.opening.isLong():
		files = m.free().withOpening(c.opening)
	case c.isMissing():
	case c.ID == 0:
		return m.free().all
	default:
		files = m.free().byName[filepath.Base(c.path)]
	}
	if len(files) == 0 {
		return nil
	}
	live := origin(c.path) // which rotation never moves a text to
	return slices.DeleteFunc(slices.Clone(files), func(e *entry) bool { return e.path == live || m.isGeneration(e, c) })
}

// wasRemoved reports whether the file was seen to be gone from a folder that stayed.
// One that comes later with the same text is then delivered anew.
func (c *cursor) wasRemoved() bool { return c.isMissing() && !c.Flags.has(folderAway) }

// wasSearchedFor reports whether an earlier scan of this run found the file missing.
func (c *cursor) wasSearchedFor() bool { return c.isMissing() && c.searched }
