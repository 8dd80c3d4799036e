package file

import (
	"errors"
	"slices"
)

// checkCopy flags a cursor as a copy if another cursor covers all the text of its file. Such files
// are made by logrotate's copytruncate and by compression, and for a while they exist beside their
// originals. If an original goes, its cursor moves to the copy. A copy that grows beyond its
// original is read from the end of the text that they share.
func (s *scan) checkCopy(c *cursor, hasChanged bool) {
	if c.isEmpty() || c.file.peek(c.handle) != nil {
		return
	}
	head := place{opening: openingOf(c.file.head)}
	originals := slices.DeleteFunc(slices.Concat(s.relatives(c), s.compressedFrom(c, head.opening)), func(original *cursor) bool {
		return !original.has(head) && !original.opening.resembles(head.opening)
	})
	isSource := func(original *cursor) bool { return original.file != nil && original.file.path == uncompressed(c.path) }
	isArchive := c.file.compressed && slices.ContainsFunc(originals, isSource)
	switch {
	case len(originals) == 0:
		c.Flags.set(copied, false)
	case isArchive && c.Flags.has(history): // It is not read either way, so it is not worth decompressing.
		c.flagAsCopy(head, c.file.info.Size())
	case isArchive && s.follows && hasChanged:
		// Decompressing all of it at each scan, while it is being written, would delay the other
		// files. It is assumed to be a copy until it stops changing.
		c.flagAsCopy(c.place, 0)
	default:
		s.compare(c, originals)
	}
}

// compare reads a file to its end, and flags it as a copy if some original has all of its text.
func (s *scan) compare(c *cursor, originals []*cursor) {
	end, err := c.file.end()
	if errors.Is(err, errChanged) {
		c.flagAsCopy(c.place, 0)
		return
	}
	i := slices.IndexFunc(originals, func(original *cursor) bool {
		return err == nil && s.accountsFor(original, end) && (original.isMissing() || !original.file.wasRewrittenSince(c.file))
	})
	if i < 0 {
		c.Flags.set(copied, false)
		return
	}
	if c.offset == 0 && c.Scope == s.scope {
		s.feed.Logger().Info("file is a copy, and is not read", "path", c.path, "of", originals[i].path)
	}
	c.flagAsCopy(end, c.file.info.Size())
	if originals[i].isMissing() {
		originals[i].archive = c
	}
	originals[i].hasSnapshot = originals[i].file == nil
}

// flagAsCopy records that the cursor's file is a copy. size is its size when it was checked, or
// zero to have the next scan check it again.
func (c *cursor) flagAsCopy(at place, size int64) {
	c.place = at
	c.Size = uint32(size)
	c.Flags = c.Flags&(rotated|history) | copied
}

// accountsFor reports whether an original has all the text of a file that ends at end.
func (s *scan) accountsFor(original *cursor, end place) bool {
	if original.file == nil {
		// It may have been copied, then written to and read, and then truncated.
		return end == original.place || end.offset < original.offset && slices.Contains(s.lost, original)
	}
	// An original that has just been truncated or removed will need its copy at the next scan.
	return original.has(end) || !original.has(original.place)
}

// relatives returns the cursors of which c's file may be a copy, going by names.
func (s *scan) relatives(c *cursor) []*cursor {
	if s.byOrigin == nil {
		s.byOrigin = map[string][]*cursor{}
		for _, other := range s.cursors {
			addTo(s.byOrigin, uncompressed(other.path), other)
			if other.isMissing() && s.live[origin(other.path)] {
				addTo(s.byOrigin, origin(other.path), other)
			}
		}
	}
	named := slices.Concat(s.byOrigin[uncompressed(c.path)], s.byOrigin[origin(c.path)])
	return slices.DeleteFunc(named, func(other *cursor) bool { return !s.mayBeOriginal(other, c) })
}

// compressedFrom returns the cursors of the uncompressed files that begin with the same text as a
// compressed one, whatever its name. A short text could match by chance, so in that case the names
// must also be equal up to the first dot.
func (s *scan) compressedFrom(c *cursor, head opening) []*cursor {
	if !c.file.compressed || !c.file.matched {
		return nil
	}
	if s.byOpening == nil {
		s.byOpening = map[opening][]*cursor{}
		for _, other := range s.cursors {
			if s.wants(other) && !s.added[other] && !other.isMissing() && !other.file.compressed {
				addTo(s.byOpening, other.opening, other)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.byOpening[head]), func(other *cursor) bool {
		return !head.isLong() && stem(other.path) != stem(c.path)
	})
}

func (s *scan) mayBeOriginal(other, c *cursor) bool {
	switch {
	case other.isEmpty() || !s.isGeneration(c.file, other):
		return false
	case c.file.matched && (other.Scope != s.scope || other.Flags.has(history)):
		return false // The patterns match c, and the other is not read.
	case other.archive != nil && other.archive != c, other.isMissing() && other.Flags.has(copied) && !areTwins(c, other):
		return false
	case s.added[other] && !s.keptItsFile(other):
		// Generations that are found together may just begin alike.
		return uncompressed(c.path) == other.path
	}
	return true
}

func areTwins(a, b *cursor) bool { return uncompressed(a.path) == uncompressed(b.path) }

// has reports whether the cursor's file has, at this moment, the text of a place.
func (c *cursor) has(at place) bool {
	return c.file != nil && c.file.with(c.handle, func(text *content) error { return text.verify(at) }) == nil
}
