package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A matching pairs each cursor with the file that has its text now. It changes neither.
type matching struct {
	*listing
	fileOf map[*cursor]*entry
	owner  map[*entry]*cursor
	// strays are the files of cursors that have left the listing, but can still be read.
	strays map[*cursor]*entry

	copies     map[string]bool // the paths at which copies were last seen
	index      *index
	neighbours map[string]*index // by folder
	err        error
}

func newMatching(l *listing) *matching {
	return &matching{
		listing: l, fileOf: make(map[*cursor]*entry, len(l.files)), owner: make(map[*entry]*cursor, len(l.files)),
		strays: map[*cursor]*entry{}, copies: map[string]bool{}, neighbours: map[string]*index{},
	}
}

// searches are the places to look for a text that is not where it was, surest first.
func (m *matching) searches() []func(*cursor) []*entry {
	return []func(*cursor) []*entry{m.renamed, m.generations, m.beside, m.elsewhere}
}

// find returns a file that has a cursor's text, or nil. Others may find the same one.
func (m *matching) find(c *cursor) *entry {
	for _, candidates := range slices.Insert(m.searches(), 0, m.inPlace) {
		for _, e := range candidates(c) {
			if m.holds(e, c) {
				return e
			}
		}
	}
	return nil
}

// match tries the surest evidence first, for all cursors, before any that is weaker.
// A copy or an empty file yields to a cursor that has more to lose.
func match(l *listing, cursors []*cursor) (*matching, error) {
	m := newMatching(l)
	var firm, yielding []*cursor
	for _, c := range cursors {
		if c.Flags.has(copied) {
			m.copies[c.path] = true
		}
		if c.Flags.has(copied) || c.isEmpty() {
			yielding = append(yielding, c)
		} else {
			firm = append(firm, c)
		}
	}
	for _, lost := range [][]*cursor{firm, yielding} {
		lost = m.pair(lost, m.inPlace)
		// Of texts that begin alike, the one that was read furthest is the surest.
		slices.SortStableFunc(lost, func(a, b *cursor) int { return cmp.Compare(b.offset, a.offset) })
		for _, candidates := range m.searches() {
			lost = m.pair(lost, candidates)
		}
		for _, c := range lost {
			m.strays[c] = m.stray(c)
		}
	}
	return m, m.err
}

// pair gives each cursor the first of its candidates that has its text, and returns
// the cursors that are left.
func (m *matching) pair(cursors []*cursor, candidates func(*cursor) []*entry) []*cursor {
	return slices.DeleteFunc(cursors, func(c *cursor) bool {
		for _, e := range candidates(c) {
			if m.owner[e] == nil && m.holds(e, c) {
				m.give(e, c)
				return true
			}
		}
		return false
	})
}

func (m *matching) holds(e *entry, c *cursor) bool {
	if e == c.file {
		return true
	}
	err := e.verify(nil, c.position)
	if err != nil && e.matched && !errors.Is(err, errChanged) {
		m.err = cmp.Or(m.err, fmt.Errorf("%q: %w", e.path, err))
	}
	if err == nil && c.Flags.has(history|copied) && e.id() != c.ID {
		return openingOf(e.head) == c.opening // or a longer text would be passed over with it
	}
	return err == nil
}

func (m *matching) give(e *entry, c *cursor) {
	m.owner[e] = c
	if m.byPath[e.path] == e {
		m.fileOf[c] = e
	} else {
		m.strays[c] = e
	}
}

// stray returns the file of a cursor that has none in the listing, if that can still be
// read and no other cursor has taken it over.
func (m *matching) stray(c *cursor) *entry {
	e := c.stillReadable()
	isListed := func(listed *entry) bool { return os.SameFile(listed.info, e.info) }
	if e == nil || slices.ContainsFunc(m.free().byID[c.ID], isListed) {
		return nil
	}
	return e
}

// inPlace offers the file at the cursor's path, unless that is known to be another.
func (m *matching) inPlace(c *cursor) []*entry {
	if e := m.byPath[c.path]; e != nil && (e == c.file || c.ID == 0 || c.ID == e.id()) {
		return []*entry{e}
	}
	return nil
}

func (m *matching) renamed(c *cursor) []*entry { return m.free().byID[c.ID] }

// generations offers the files that rotation or compression may have made of the
// cursor's, oldest first, and then whatever has taken its place.
func (m *matching) generations(c *cursor) []*entry {
	if c.isEmpty() || len(m.free().all) == 0 {
		return nil
	}
	named := slices.Concat(m.free().byOrigin[origin(c.path)], m.free().byOrigin[c.path])
	named = slices.DeleteFunc(named, func(e *entry) bool { return !m.isGeneration(e, c) })
	slices.SortFunc(named, byAge)
	var fresh, copies []*entry
	for _, e := range named {
		plain := uncompressed(e.path)
		if m.copies[e.path] || plain != e.path && plain != c.path && m.byPath[plain] != nil {
			copies = append(copies, e)
		} else {
			fresh = append(fresh, e)
		}
	}
	var successor []*entry
	if e := m.byPath[c.path]; e != nil && !c.wasRemoved() {
		successor = append(successor, e)
	}
	switch isHeld := c.handle != nil && c.stillReadable() != nil; {
	case isHeld && len(fresh) > 0:
		return nil // its writer may not have let go of it yet, so it is read on, and they are copies
	case isHeld || c.wasSought():
		copies = nil
	}
	return slices.Concat(fresh, successor, copies)
}

// isGeneration reports whether e is named as if it came from the cursor's file. Sharing
// an origin is not enough unless that is live: files that are named by their dates do too.
func (m *matching) isGeneration(e *entry, c *cursor) bool {
	from := origin(e.path)
	return e.path != c.path && (uncompressed(e.path) == uncompressed(c.path) ||
		from != e.path && (from == c.path || from == origin(c.path) && m.live[from]))
}

// wasRemoved reports whether the file was seen to be gone from a folder that stayed.
// One that comes later with the same text is then delivered anew.
func (c *cursor) wasRemoved() bool { return c.wasSought() && !c.folderAway }

// wasSought reports whether an earlier survey of this run found the file missing.
func (c *cursor) wasSought() bool { return c.isMissing() && c.sought }

// beside offers the files in the cursor's folder that are not listed: its own under
// any name, and those whose names start alike. That is tried once, when it is lost.
func (m *matching) beside(c *cursor) []*entry {
	if c.wasSought() {
		return nil
	}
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
	if c.isEmpty() {
		return m.neighbours[dir].byID[c.ID]
	}
	return slices.Concat(m.neighbours[dir].byID[c.ID], m.neighbours[dir].startingWith(strings.TrimSuffix(c.path, filepath.Ext(c.path))))
}

// elsewhere offers the files that a move to another disk may have made of the cursor's.
// A short text could be there by chance, so that needs the same name too.
func (m *matching) elsewhere(c *cursor) []*entry {
	var files []*entry
	switch {
	case c.isEmpty() || c.wasRemoved():
	case c.ID == 0:
		files = m.free().all
	case c.opening.isLong():
		files = m.free().withOpening(c.opening)
	default:
		files = m.free().byName[filepath.Base(c.path)]
	}
	if len(files) == 0 {
		return nil
	}
	live := origin(c.path) // which rotation never moves a text to
	return slices.DeleteFunc(slices.Clone(files), func(e *entry) bool { return e.path == live || m.isGeneration(e, c) })
}

// free returns the listed files that had no cursor when one was first found lost.
func (m *matching) free() *index {
	if m.index == nil {
		m.index = newIndex(m.unowned())
	}
	return m.index
}

func (m *matching) unowned() []*entry {
	return slices.DeleteFunc(slices.Clone(m.files), func(e *entry) bool { return m.owner[e] != nil })
}

// losesAny reports whether a cursor has just lost its place in the listing.
func (m *matching) losesAny(cursors []*cursor) bool {
	return slices.ContainsFunc(cursors, func(c *cursor) bool { return m.fileOf[c] == nil && !c.isMissing() })
}
