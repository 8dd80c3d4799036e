package file

import (
	"fmt"
	"slices"
)

// maxCarried bounds the part of a line that a position holds.
const maxCarried = 32 << 10

// link handles the new generations of a live path that still has the same file, which means that
// they were copied from it before it was truncated. The writer knows nothing of that, so a line
// that one generation leaves unfinished continues in the next.
func (s *scan) link(live string, generations []*cursor) {
	current := s.owner[s.byPath[live]]
	if current == nil || current.offset > 0 || !s.keptItsFile(current) {
		return
	}
	slices.SortFunc(generations, byGeneration)
	carried := s.before[live].carried
	for _, c := range generations {
		if c.offset == 0 {
			c.carried = carried
		}
		carried, current.expected = s.unfinishedLine(c)
		c.Flags.set(cut, carried != "")
	}
	current.carried = carried
}

// keptItsFile reports whether a cursor's path has the file that it had at the last
// scan, though that has changed.
func (s *scan) keptItsFile(c *cursor) bool { return c.ID != 0 && c.ID == s.before[c.path].ID }

// unfinishedLine returns the unread text that follows a file's last line ending, and
// where the file ends. A file with no line ending at all is taken to be whole.
func (s *scan) unfinishedLine(c *cursor) (text string, end int64) {
	end = c.offset
	_ = c.file.with(c.handle, func(content *content) error { // Any error comes up again when the file is read.
		for block, err := range s.format.Section(content.text(c.carried), c.offset, content.limit(c.file.info.Size())) {
			if err != nil {
				return err
			}
			end = block.Until
			if block.Unterminated && (block.From > content.start || c.carried != "") && len(block.Bytes()) <= maxCarried {
				text = block.Bytes()
			}
		}
		return nil
	})
	return text, end
}

// checkHole reports a loss if a truncated file's text starts at a later offset than the previous
// generation ended at. That can be seen because a writer that does not append keeps its offset.
func (r *run) checkHole(c *cursor, content *content) {
	if len(content.head) == 0 {
		return
	}
	if c.offset == 0 && c.expected > 0 && content.start > c.expected {
		r.feed.Skip(1, fmt.Errorf("file: %q was truncated before bytes %d to %d were copied or read; they are gone", c.path, c.expected, content.start))
	}
	c.expected = 0
}
