package file

import (
	"os"
	"time"
)

// A cursor follows one text from file to file, as it is renamed, copied and compressed.
//
// Each scan leaves it in one of three states:
//
//   - It is placed if a listed file has its text.
//   - It is detached if its file has left the listing but can still be read, through its
//     handle or under another name. It is read on until it has been quiet for a while.
//   - It is lost if it has no file. It is remembered for a while, and then forgotten.
//
// In the last two states the cursor is called missing. In any state it is read only if the run
// wants it, which means that its scope is the run's and that it is neither history nor a copy.
type cursor struct {
	position
	// path is where the text was last listed.
	path string
	// file has the text now, or is nil. If the cursor is missing, it is a file that has
	// left the listing but can still be read.
	file *entry
	// handle keeps file readable whatever becomes of its name. It may be nil.
	handle *os.File

	// partition is the cursor's name in the checkpoint, and saved is the position last given to the
	// job.
	partition string
	saved     position
	// succeeded is the live path that the file was rotated from. It is cleared once the file has
	// been read to its end.
	succeeded string

	progress
}

// progress is what a run has learnt of a cursor's file by watching and reading it.
type progress struct {
	// searched is set once a scan has looked for the file. If it is still missing, that is not
	// news.
	searched bool
	// watched is set if this run saw the file before it was lost, and hasSnapshot if an earlier
	// copy of it was found then.
	watched, hasSnapshot bool
	// archive is the copy that was made of a missing file. Any other file with the same text is new
	// input.
	archive *cursor
	// changed is when the file was last seen to change, and grew whether it is
	// known to have been appended to.
	changed time.Time
	grew    bool
	// read is the file as it looked when it was last read as far as it could be. That
	// may have left a last line that is unterminated, or compressed data that is cut short.
	read                   *entry
	unterminated, cutShort bool
	waitLogged             bool // The wait for the rest of either has been logged.
	// expected is where its text should start if the file starts with a hole.
	expected int64
}

func (c *cursor) isMissing() bool { return c.MissingSince != 0 }

// isUncheckedCopy reports whether a copy has yet to be compared as it is now.
func (c *cursor) isUncheckedCopy() bool {
	return c.Flags.has(copied) && c.Size != uint32(c.file.info.Size())
}

// wants reports whether the run reads a cursor's text.
func (r *run) wants(c *cursor) bool { return c.Scope == r.scope && !c.Flags.has(history|copied) }

// isBehind reports whether a cursor's file may have lines that have not been read.
func (c *cursor) isBehind() bool {
	switch {
	case c.file == nil || c.read == c.file:
		return false
	case c.file.compressed:
		return c.Size != uint32(c.file.info.Size())
	}
	return c.offset < c.file.info.Size()
}

// take makes e the cursor's file.
func (c *cursor) take(e *entry, now time.Time) {
	switch {
	case c.file == nil:
		c.changed = now.Add(min(e.info.ModTime().Sub(now), 0))
		c.grew = c.offset > 0
	case c.file.info.Size() != e.info.Size():
		c.changed, c.grew, c.waitLogged = now, true, false
	}
	if c.file != nil && !os.SameFile(c.file.info, e.info) {
		c.release()
	}
	c.file = e
}

// hold opens the cursor's file, if it can. If not, reading it will meet the error again.
func (c *cursor) hold() {
	if c.handle == nil && maxOpenFiles() > 0 {
		c.handle, _ = c.file.open()
	}
}

func (c *cursor) release() {
	if c.handle != nil {
		c.handle.Close()
		c.handle = nil
	}
}

// stillReadable returns the cursor's file as it is now, if that has left the listing
// and still has its text.
func (c *cursor) stillReadable() *entry {
	if c.file == nil {
		return nil
	}
	stat := c.handle.Stat
	if c.handle == nil {
		stat = func() (os.FileInfo, error) { return os.Lstat(c.file.path) }
	}
	info, err := stat()
	switch {
	case err != nil || !os.SameFile(info, c.file.info):
		return nil
	case c.file.sameAs(info):
		return c.file
	}
	e := &entry{path: c.file.path, info: info, unit: c.file.unit, identity: c.file.id()}
	if e.verify(c.handle, c.position) != nil {
		return nil
	}
	return e
}
