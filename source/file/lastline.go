package file

import (
	"time"

	"github.com/weirstream/weir/internal/connector/lines"
)

// A last line with no ending is read once its file has been quiet for this long: briefly
// if the file came whole, and far longer if it is a log that grows.
const (
	quietFile = 5 * time.Second
	quietLog  = 5 * time.Minute
)

// quietPeriod is how long the cursor's file must be quiet before its last line is read.
func (c *cursor) quietPeriod() time.Duration {
	switch {
	case c.file.compressed || c.Flags.has(rotated) || c.succeeded != "":
		return 0
	case c.grew:
		return quietLog
	}
	return quietFile
}

// takesLastLine reports whether to read a line with no ending now. If not, it records that the line
// is waiting, unless the line continues in the next generation.
func (r *run) takesLastLine(c *cursor, content *content, line lines.Block, now time.Time) bool {
	if c.Flags.has(cut) {
		return false
	}
	c.unterminated = line.From == line.Until || !r.isWhole(c, content, now)
	return !c.unterminated
}

// isWhole reports whether a last line is unlikely to get any longer. A writer that buffers
// its output leaves half a line for any length of time, but keeps the file open.
func (r *run) isWhole(c *cursor, content *content, now time.Time) bool {
	switch {
	case !r.growing || c.isAbandoned(now):
		return true
	case r.follows && now.Sub(c.changed) < c.quietPeriod():
		return false
	case c.file.compressed || !hasWriter(content.file):
		return true
	}
	if !c.waitLogged {
		r.feed.Logger().Info("a last line waits for its ending, since its file is open for writing", "path", c.path)
	}
	c.waitLogged = true
	return false
}

// stepBack moves a cursor to the start of a line that was read too soon. What was output
// cannot be taken back, but the rest of the line alone would be a record that nobody wrote.
func (r *run) stepBack(c *cursor, content *content, start int64) error {
	r.feed.Logger().Warn("a last line was read when its file went quiet, and has since grown; it is read again, whole", "path", c.path, "byte", start)
	at, err := content.placeAt(start)
	if err == nil {
		c.place = at
	}
	return err
}
