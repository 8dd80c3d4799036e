package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

// admitAll gives cursors to the files that have none. Shorter names go first, so that
// a file comes before its copies and its generations.
func (s *survey) admitAll() (added []*cursor, _ error) {
	files := s.unowned()
	if len(files) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(files, func(a, b *entry) int { return cmp.Compare(len(a.path), len(b.path)) })
	s.rotating = s.findRotating()
	known := map[uint32][]*entry{}
	for c, e := range s.fileOf {
		addTo(known, c.ID, e)
	}
	for _, e := range files {
		isKnown := e.id() != 0 && slices.ContainsFunc(known[e.id()], func(other *entry) bool { return os.SameFile(other.info, e.info) })
		if isKnown || !e.matched && e.live == "" {
			continue
		}
		c, err := s.admit(e)
		if err != nil {
			return nil, err
		}
		if c != nil {
			addTo(known, c.ID, e)
			added = append(added, c)
		}
	}
	s.cursors = append(s.cursors, added...)
	return added, nil
}

// admit returns a cursor at the start of a file, or nil if it is to be passed over for now.
func (s *survey) admit(e *entry) (*cursor, error) {
	wanted := e.matched || s.passedUnseen(e)
	switch err := e.peek(nil); {
	case errors.Is(err, errChanged), !wanted && (err != nil || len(e.head) == 0):
		return nil, nil
	case err != nil && !e.matched:
		s.feed.Logger().Warn("an earlier generation of a file cannot be read", "path", e.path, "error", err)
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%q: %w", e.path, err)
	}
	c := &cursor{path: e.path}
	c.ID, c.Scope, c.sought = e.id(), s.scope, true
	c.take(e, s.now)
	c.noteOpening()
	c.Flags.set(rotated, s.isRotated(e))
	c.Flags.set(history, !wanted)
	s.fileOf[c], s.owner[e], s.added[c] = e, c, true
	return c, nil
}

// findRotating returns the live paths that are known to be rotated: one of their texts
// has been followed into a generation, or they were empty and so left no text to follow.
// Each has the generation before which unknown ones are history, or nil if none are.
func (s *survey) findRotating() map[string]*entry {
	rotating := map[string]*entry{}
	for path, was := range s.before {
		if was.isEmpty() && was.Scope == s.scope && !was.Flags.has(rotated) {
			rotating[path] = nil
		}
	}
	for _, c := range s.cursors {
		switch {
		case c.Scope != s.scope || c.Flags.has(history) || c.file == nil:
		case c.isMissing() && c.handle != nil && s.hasArchive(c):
			rotating[c.path] = nil
		case c.Flags.has(rotated) && c.saved.isBare():
			rotating[s.liveOf(c.path)] = c.file // a bare position came with no record of history
		case c.Flags.has(rotated):
			rotating[s.liveOf(c.path)] = nil
		}
	}
	return rotating
}

// hasArchive reports whether a deleted file that is held open lives on in a generation.
func (s *survey) hasArchive(c *cursor) bool {
	return slices.ContainsFunc(s.named(c), func(e *entry) bool {
		return s.owner[e] == nil && e.peek(nil) == nil && c.opening.begins(e.head)
	})
}

// passedUnseen reports whether an unknown generation was written and rotated between
// two looks. No name but the kubelet's is proof of that, so the live path must be known
// to be rotated. It must also hold a file of which nothing has been read.
func (s *survey) passedUnseen(e *entry) bool {
	oldest, rotates := s.rotating[e.live]
	rotates = rotates || s.hasLooked && kubeletsName.MatchString(e.path)
	current := s.owner[s.byPath[e.live]]
	switch {
	case e.excluded || !rotates || oldest != nil && byAge(e, oldest) < 0:
		return false
	case current == nil:
		return true
	}
	return current.offset == 0 && (s.targets[shape(e.path)] == "" || byAge(e, current.file) < 0)
}

// classify puts a new generation that is to be read in line before its live file, and
// says what becomes of one that no pattern matches.
func (s *survey) classify(c *cursor) {
	live := s.liveOf(c.path)
	if _, rotates := s.rotating[live]; rotates && s.wants(c) && c.Flags.has(rotated) {
		s.arrive(c, live, true)
	}
	switch {
	case c.file.matched || c.isEmpty() || c.Flags.has(copied):
	case s.wants(c):
		s.feed.Logger().Info("reading a generation that was rotated unseen", "path", c.path, "of", live)
	case s.hasLooked && !c.file.excluded:
		s.feed.Logger().Warn("a new file is named like a rotated one, but nothing shows a rotation; it is not read unless a pattern matches it", "path", c.path, "like", live)
	}
}

// arrive notes that a cursor's file is a generation of a live path. It opens that at
// once, since the next step of a rotation may delete it.
func (s *survey) arrive(c *cursor, live string, isNewFile bool) {
	c.succeeded = live
	if isNewFile && !c.isEmpty() {
		addTo(s.arrivals, live, c)
		c.hold()
	}
}
