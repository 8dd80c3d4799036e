package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// admitAll gives cursors to the files that have none. Shorter names go first, so that
// a file comes before its copies and its generations.
func (s *scan) admitAll() (added []*cursor, _ error) {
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

// admit returns a cursor at the start of a file, or nil if the file is to be ignored for now.
func (s *scan) admit(e *entry) (*cursor, error) {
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
	c.ID, c.Scope = e.id(), s.scope
	c.searched = true
	c.take(e, s.now)
	c.noteOpening()
	c.Flags.set(rotated, s.isRotated(e))
	c.Flags.set(history, !wanted)
	c.Flags.set(rotates, s.rotating[e.path].isSeen)
	s.fileOf[c], s.owner[e] = e, c
	s.added[c] = true
	return c, nil
}

// A rotation is the evidence that a live path is rotated.
type rotation struct {
	// isSeen is set if a cursor has followed a text from the path into a generation, in this scan
	// or an earlier one.
	isSeen bool
	// oldest, unless it is nil, is a known generation. Unknown generations that are older count as
	// history.
	oldest *entry
}

// findRotating returns the live paths that have been seen to be rotated. It adds those whose files
// were empty, since an empty file leaves no text to show a rotation.
func (s *scan) findRotating() map[string]rotation {
	rotating := map[string]rotation{}
	for path, was := range s.before {
		if was.Scope == s.scope && (was.Flags.has(rotates) || was.isEmpty() && !was.Flags.has(rotated)) {
			rotating[path] = rotation{isSeen: was.Flags.has(rotates)}
		}
	}
	for _, c := range s.cursors {
		switch {
		case c.Scope != s.scope || c.Flags.has(history) || c.file == nil:
		case c.Flags.has(rotated) && c.saved.isBare():
			rotating[s.liveOf(c.path)] = rotation{true, c.file} // A bare position does not say which generations are history.
		case c.Flags.has(rotated), c.isMissing() && c.handle != nil && s.hasArchive(c):
			rotating[cmp.Or(s.liveOf(c.path), c.path)] = rotation{isSeen: true}
		}
	}
	return rotating
}

// hasArchive reports whether a deleted file that is held open lives on in a generation.
func (s *scan) hasArchive(c *cursor) bool {
	return slices.ContainsFunc(s.named(c), func(e *entry) bool {
		return s.owner[e] == nil && e.peek(nil) == nil && c.opening.begins(e.head)
	})
}

// passedUnseen reports whether an unknown generation was written and rotated between two scans. Its
// name alone is not enough evidence, and nothing must have been read from the file that is now at
// the live path.
func (s *scan) passedUnseen(e *entry) bool {
	known, isKnown := s.rotating[e.live]
	current := s.owner[s.byPath[e.live]]
	switch {
	case e.excluded || known.oldest != nil && byAge(e, known.oldest) < 0:
		return false
	case !isKnown && !s.isPlainlyRotated(e, current):
		return false
	case current == nil:
		return true
	}
	return current.offset == 0 && (s.targets[shape(e.path)] == "" || byAge(e, current.file) < 0)
}

// isPlainlyRotated reports whether e is a generation of a log whose previous text cannot be found.
// A name in the kubelet's form is proof enough. A suffix after the whole live name is enough if the
// live file has just been replaced, and not by a copy of e.
func (s *scan) isPlainlyRotated(e *entry, current *cursor) bool {
	if s.hasLooked && kubeletsName.MatchString(e.path) {
		return true
	}
	was, hasChanged := s.before[e.live]
	if !hasChanged || was.Scope != s.scope || !strings.HasPrefix(e.path, e.live) || e.peek(nil) != nil {
		return false
	}
	return current == nil || current.opening != openingOf(e.head) || current.file.info.Size() != e.info.Size()
}

// classify queues a new generation that is to be read before its live file. If no pattern matches
// the file, it logs whether it will be read.
func (s *scan) classify(c *cursor) {
	live := s.liveOf(c.path)
	if _, isKnown := s.rotating[live]; s.wants(c) && c.Flags.has(rotated) && (isKnown || !c.file.matched) {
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

// arrive records that a cursor's file is a generation of a live path. It opens a new file at once,
// since the next step of a rotation may delete it.
func (s *scan) arrive(c *cursor, live string, isNewFile bool) {
	c.succeeded = live
	if isNewFile && !c.isEmpty() {
		addTo(s.arrivals, live, c)
		c.hold()
	}
}
