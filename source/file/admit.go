package file

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

// admitAll gives cursors to the files that have none. Shorter names go first, so that
// a file comes before its copies.
func (s *survey) admitAll() (added []*cursor, _ error) {
	files := s.unowned()
	if len(files) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(files, func(a, b *entry) int { return cmp.Compare(len(a.path), len(b.path)) })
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

// passedUnseen reports whether an unknown generation was written and rotated between
// two looks. It was if the job has looked before, and has read nothing of the live file.
func (s *survey) passedUnseen(e *entry) bool {
	current := s.owner[s.byPath[e.live]]
	return !e.excluded && s.hasLookedAt(e.live) && (current == nil || current.offset == 0)
}

func (s *survey) hasLookedAt(live string) bool { return s.surveyed || s.resumes || s.remembered[live] }

// classify notes a new cursor as an arrival if it is an earlier generation of a live file.
func (s *survey) classify(c *cursor) {
	if live := origin(c.path); live != c.path && s.wants(c) && s.live[live] && s.hasLookedAt(live) {
		s.arrive(c, live, true)
	}
}

func (s *survey) arrive(c *cursor, live string, isNewFile bool) {
	c.succeeded = live
	if isNewFile && !c.isEmpty() {
		addTo(s.arrivals, live, c)
	}
}
