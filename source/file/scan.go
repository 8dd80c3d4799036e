package file

import (
	"cmp"
	"slices"
	"time"
)

// A scan brings a run's cursors in line with the files that there are now. It lists
// the files, matches each cursor to the one that has its text, and gives new cursors to
// the rest. Those that turn out to be copies or history are remembered, but not read.
type scan struct {
	*run
	*matching
	now time.Time
	// before has the positions, by path, of the cursors whose files have changed.
	before map[string]position
	// arrivals are the cursors that this scan found in new files, by the live path
	// of which those are generations.
	arrivals map[string][]*cursor
	// rotating is the result of findRotating, if there are new files.
	rotating map[string]rotation
	added    map[*cursor]bool
	lost     []*cursor
	// These two indexes of the cursors are nil until they are needed.
	byOrigin  map[string][]*cursor
	byOpening map[opening][]*cursor
}

// scan returns the patterns that match no file.
func (r *run) scan() (unmatched []string, _ error) {
	m, err := r.matchAtRest()
	if err != nil {
		return nil, err
	}
	s := &scan{run: r, matching: m, now: time.Now(), before: map[string]position{}, arrivals: map[string][]*cursor{}, added: map[*cursor]bool{}}
	if err := s.update(); err != nil {
		return nil, err
	}
	r.hasLooked = true
	r.matchesAny = len(m.unmatched) < len(r.patterns)
	return m.unmatched, nil
}

// maxListings is the most times to list files that keep changing.
const maxListings = 10

// matchAtRest matches the cursors to a listing during which no rotation happened. Listing and
// matching take time, so a file may seem lost only because it was being moved.
func (r *run) matchAtRest() (*matching, error) {
	l, err := r.list()
	for listings := 1; err == nil; listings++ {
		var m *matching
		if m, err = match(l, r.cursors); err != nil || !m.showsRotation(r.cursors) || listings == maxListings {
			return m, err
		}
		if l, err = r.list(); err == nil && listings > 1 && l.hasGenerationsOf(m.listing) {
			return m, nil
		}
	}
	return nil, err
}

func (s *scan) update() error {
	changed := map[*cursor]bool{}
	var doubtful []*cursor // These may have become copies, or ceased to be.
	for _, c := range s.cursors {
		file, wasEmpty := c.file, c.isEmpty()
		if e := s.fileOf[c]; e != nil {
			s.place(c, e)
		} else {
			s.lose(c)
		}
		if c.file != nil && (wasEmpty && !c.isEmpty() || c.isUncheckedCopy()) {
			doubtful = append(doubtful, c)
			changed[c] = c.file != file
		}
		c.searched = true
	}
	added, err := s.admitAll()
	if err != nil {
		return err
	}
	for _, c := range slices.Concat(doubtful, added) {
		s.checkCopy(c, changed[c] || s.added[c])
	}
	for _, c := range added {
		s.classify(c)
	}
	for live, generations := range s.arrivals {
		s.link(live, generations)
	}
	s.reportLost()
	s.order()
	return nil
}

// place moves a cursor to its file.
func (s *scan) place(c *cursor, e *entry) {
	from := c.path
	isOtherFile := e.id() != c.ID
	if e != c.file {
		s.before[from] = c.position
		c.take(e, s.now)
		c.ID = e.id()
		c.noteOpening()
	}
	c.path = e.path
	c.MissingSince = 0
	c.Flags.set(folderAway, false)
	s.label(c, from)
	if from != e.path && !c.Flags.has(history|copied) {
		s.feed.Logger().Info("file was renamed", "from", from, "to", e.path)
		if s.byPath[from] != nil || c.Flags.has(rotated) {
			s.arrive(c, from, isOtherFile)
		}
	}
}

// label brings a cursor's scope and flags in line with the name of its file.
func (s *scan) label(c *cursor, from string) {
	e := c.file
	moved := from != c.path
	isAskedFor := e.matched || e.live != "" && !e.excluded
	if isAskedFor || moved && c.isBare() {
		c.Scope = s.scope
	}
	if e.matched && c.Flags.has(history) {
		c.Flags.set(history, false)
		c.Size = 0 // If it was assumed to be a copy, that must now be checked.
	}
	// Parsing a name is slow, so it is skipped for the many files that match and have not moved.
	if moved || !e.matched || c.Flags.has(rotated) {
		c.Flags.set(rotated, s.isRotated(e))
	}
}

// noteOpening records the opening of a cursor that has none, or that has not been read yet.
func (c *cursor) noteOpening() {
	head := c.file.head
	if c.offset == 0 {
		c.opening = openingOf(head)
		c.Flags.set(unread, len(head) > 0)
	} else if c.opening.Length == 0 {
		c.opening = openingOf(head[:min(c.offset, int64(len(head)))])
	}
}

// order sorts the cursors for reading: earlier generations, oldest first, and then the
// files that the patterns match, as they were listed.
func (s *scan) order() {
	var earlier, idle []*cursor
	for _, c := range s.cursors {
		switch {
		case !c.isMissing() && c.file.matched && c.succeeded == "":
		case s.wants(c) && c.isBehind():
			earlier = append(earlier, c)
		default:
			idle = append(idle, c)
		}
		if c.file != nil {
			c.file.head = nil
		}
	}
	slices.SortStableFunc(earlier, byGeneration)
	s.cursors = append(earlier, idle...)
	for _, e := range s.files {
		if c := s.owner[e]; c != nil && e.matched && c.succeeded == "" {
			s.cursors = append(s.cursors, c)
		}
	}
}

// byGeneration sorts a text that has been partly read first, and the others by age.
func byGeneration(a, b *cursor) int {
	return cmp.Or(cmp.Compare(min(b.offset, 1), min(a.offset, 1)), byAge(a.file, b.file))
}
