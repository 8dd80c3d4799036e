package file

import "slices"

// checkCopy flags a cursor whose file has only text that another cursor accounts for.
// Such files are made by logrotate's copytruncate and by compressing, and for a while
// they stand beside their originals. If an original goes, its cursor takes the copy over.
func (s *survey) checkCopy(c *cursor) {
	if c.isEmpty() {
		return
	}
	originals := s.relatives(c)
	for _, original := range originals {
		if at, ok := s.isCopy(c, original); ok {
			if s.wants(c) {
				s.feed.Logger().Info("file is a copy, and is not read", "path", c.path, "of", original.path)
			}
			c.place, c.Size = at, uint32(c.file.info.Size())
			c.Flags = c.Flags&rotated | copied
			return
		}
	}
	// A copy that has grown is read on from the end of what was copied. If that is not
	// known, it takes an original that differs to show that it is no copy after all.
	if c.offset > 0 || slices.ContainsFunc(originals, func(other *cursor) bool { return other.file != nil }) {
		c.Flags.set(copied, false)
	}
}

// relatives returns the cursors of which c's file may be a copy, going by names.
func (s *survey) relatives(c *cursor) []*cursor {
	if s.byOrigin == nil {
		s.byOrigin = map[string][]*cursor{}
		for _, other := range s.cursors {
			addTo(s.byOrigin, uncompressed(other.path), other)
			if other.isMissing() {
				addTo(s.byOrigin, origin(other.path), other)
			}
		}
	}
	named := slices.Concat(s.byOrigin[uncompressed(c.path)], s.byOrigin[origin(c.path)])
	return slices.DeleteFunc(named, func(other *cursor) bool { return !s.mayBeOriginal(other, c) })
}

func (s *survey) mayBeOriginal(other, c *cursor) bool {
	switch {
	case other.isEmpty() || !s.isGeneration(c.file, other):
		return false
	case c.file.matched && (other.Scope != s.scope || other.Flags.has(history)):
		return false // c is asked for, and the other is not read
	case s.added[other] && !s.keptItsFile(other):
		// Generations that are found together may just begin alike.
		return areTwins(c, other) && len(other.path) < len(c.path)
	}
	return true
}

// areTwins reports whether two files' names differ only by compression.
func areTwins(a, b *cursor) bool { return uncompressed(a.path) == uncompressed(b.path) }

// isCopy reports whether c's file is a copy of the original's, and the place up to
// which that is known.
func (s *survey) isCopy(c, original *cursor) (at place, ok bool) {
	at = place{opening: openingOf(c.file.head)}
	switch beginsAlike := original.has(at); {
	case beginsAlike && areTwins(c, original):
		// That must do. Decompressing all of a file at each look, while it is being
		// written, would hold the others up.
		return at, true
	case !beginsAlike && !original.opening.resembles(at.opening):
		return at, false
	}
	end, err := c.file.end()
	switch {
	case err != nil:
		return at, false
	case original.file == nil:
		// The original was copied, then written to and read, and then truncated.
		ok = end.offset < original.offset && slices.Contains(s.lost, original)
		original.hasSnapshot = original.hasSnapshot || ok
		return end, ok
	}
	// An original that was truncated or removed just now will need its copy at the next survey.
	return end, original.has(end) || !original.has(original.place)
}

// has reports whether the cursor's file has, at this moment, the text of a place.
func (c *cursor) has(at place) bool {
	return c.file != nil && c.file.with(c.handle, func(text *content) error { return text.verify(at) }) == nil
}
