package file

import (
	"path/filepath"
	"slices"
	"strings"
)

// Each search in this file returns the files that may have a cursor's text, the likeliest first.

// inPlace returns the file at the cursor's path, unless that is known to be another file.
func (m *matching) inPlace(c *cursor) []*entry {
	if e := m.byPath[c.path]; e != nil && (e == c.file || c.ID == 0 || c.ID == e.id()) {
		return []*entry{e}
	}
	return nil
}

// renamed returns the listed file with the cursor's identity. It leaves out a file that has become
// NAME.old if NAME is a longer version of it, since the cursor should then stay with NAME.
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

// setAside returns the cursor's own file under a name that is not listed, in case the file that has
// replaced it only shares a header with it. It leaves out an editor's backup, since the new file is
// then a corrected version of the same text.
func (m *matching) setAside(c *cursor) []*entry {
	successor := m.byPath[c.path]
	if successor == nil || c.isMissing() || c.opening.isLong() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.neighboursOf(c).byID[c.ID]), func(e *entry) bool {
		return isBackup(e.path) || continues(successor, e)
	})
}

// generations returns the files that rotation or compression may have made of the cursor's, oldest
// first, and then whatever has taken its place. Copies come last, since they may be incomplete.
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
		// The writer may still have the held file open, so that is read on and the others count as
		// copies.
		return nil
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

// isGeneration reports whether e is named as if it came from the cursor's file. Sharing an origin
// is enough only if the origin is live, since unrelated files that are named by date share one too.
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

// beside returns the unlisted files in the cursor's folder that have its identity, or whose names
// start like its own. It is tried only once, when the file is lost.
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

// elsewhere returns the files that a move to another disk may have made of the cursor's. A short
// text could match by chance, so such a file must have the same name, and appear just as the
// cursor's file goes.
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
	live := origin(c.path) // Rotation never moves a text to the live path.
	return slices.DeleteFunc(slices.Clone(files), func(e *entry) bool { return e.path == live || m.isGeneration(e, c) })
}

// wasRemoved reports whether the file was seen to be gone from a folder that still exists. A file
// that appears later with the same text is then new input.
func (c *cursor) wasRemoved() bool { return c.isMissing() && !c.Flags.has(folderAway) }

// wasSearchedFor reports whether an earlier scan of this run found the file missing.
func (c *cursor) wasSearchedFor() bool { return c.isMissing() && c.searched }
