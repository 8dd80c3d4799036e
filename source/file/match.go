package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

// A matching pairs each cursor with the file that has its text now. It changes neither.
type matching struct {
	*listing
	fileOf map[*cursor]*entry
	owner  map[*entry]*cursor
	// detached are the files of cursors that have left the listing, but can still be read.
	detached map[*cursor]*entry

	copies     map[string]bool // the paths at which copies were last seen
	index      *index
	neighbours map[string]*index // by folder
	err        error
}

func newMatching(l *listing) *matching {
	return &matching{
		listing: l, fileOf: make(map[*cursor]*entry, len(l.files)), owner: make(map[*entry]*cursor, len(l.files)),
		detached: map[*cursor]*entry{}, copies: map[string]bool{}, neighbours: map[string]*index{},
	}
}

// searches returns the ways to look for a text that is not where it was, the most reliable first.
func (m *matching) searches() []func(*cursor) []*entry {
	return []func(*cursor) []*entry{m.renamed, m.setAside, m.generations, m.beside, m.elsewhere}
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

// match pairs cursors with files. It tries the strongest evidence for all cursors before any that
// is weaker. The cursors of copies and empty files are paired last, since the others have more to
// lose.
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
	m.pairAll(slices.Clone(firm))
	m.followCopies(firm)
	m.pairAll(yielding)
	return m, m.err
}

func (m *matching) pairAll(cursors []*cursor) {
	lost := m.pair(cursors, m.inPlace)
	// Of texts that begin alike, the one that was read furthest is the surest.
	slices.SortStableFunc(lost, func(a, b *cursor) int { return cmp.Compare(b.offset, a.offset) })
	for _, candidates := range m.searches() {
		lost = m.pair(lost, candidates)
	}
	for _, c := range lost {
		m.detached[c] = m.detachedFile(c)
	}
}

// followCopies moves a cursor to the copy of its file if the file was copied, truncated and then
// written again with the same text. That happens to a log whose lines are all the same.
func (m *matching) followCopies(cursors []*cursor) {
	for _, c := range cursors {
		live := m.fileOf[c]
		if live == nil || live == c.file || live.path != c.path || live.compressed || c.Flags.has(history) {
			continue
		}
		for _, e := range m.named(c) {
			if m.owner[e] == nil && live.wasRewrittenSince(e) && m.holds(e, c) {
				delete(m.owner, live)
				m.give(e, c)
				break
			}
		}
	}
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
		return openingOf(e.head) == c.opening // Otherwise a longer text would be skipped too.
	}
	return err == nil
}

func (m *matching) give(e *entry, c *cursor) {
	m.owner[e] = c
	if m.byPath[e.path] == e {
		m.fileOf[c] = e
	} else {
		m.detached[c] = e
	}
}

// detachedFile returns the file of a cursor that has none in the listing, if that can still be
// read and no other cursor has taken it over.
func (m *matching) detachedFile(c *cursor) *entry {
	e := c.stillReadable()
	isListed := func(listed *entry) bool { return os.SameFile(listed.info, e.info) }
	if e == nil || slices.ContainsFunc(m.free().byID[c.ID], isListed) {
		return nil
	}
	return e
}

// free returns an index of the listed files that had no cursor when it was first called.
func (m *matching) free() *index {
	if m.index == nil {
		m.index = newIndex(m.unowned())
	}
	return m.index
}

func (m *matching) unowned() []*entry {
	return slices.DeleteFunc(slices.Clone(m.files), func(e *entry) bool { return m.owner[e] != nil })
}

// showsRotation reports whether a cursor has just dropped out of the listing or changed files, or
// an unknown generation has appeared. It reads the heads of those generations now, so that a later
// listing can show that they were still there.
func (m *matching) showsRotation(cursors []*cursor) bool {
	shows := slices.ContainsFunc(cursors, func(c *cursor) bool {
		e := m.fileOf[c]
		return e == nil && !c.isMissing() || e != nil && e.path != c.path
	})
	for _, e := range m.unowned() {
		if m.isRotated(e) && e.peek(nil) == nil && len(e.head) > 0 {
			shows = true
		}
	}
	return shows
}
