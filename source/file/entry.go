package file

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
)

// An entry is a regular file as it looked when it was listed. The same one is
// listed again for as long as the file looks the same.
type entry struct {
	path string // absolute and free of symbolic links, so that a file has one name
	info os.FileInfo
	unit int // the size of a code unit of its text

	// matched says that the patterns match it. If they do not, but it is named like an
	// earlier generation of a file that they do, live is the path of that file.
	matched  bool
	live     string
	excluded bool

	// These fields are filled in when they are first needed.
	identity   uint32
	head       []byte // as in content, and dropped once a scan is over
	compressed bool
}

// sameAs reports whether the file is the one that was listed, and has not been written to.
func (e *entry) sameAs(info os.FileInfo) bool {
	return os.SameFile(e.info, info) && e.info.Size() == info.Size() && e.info.ModTime().Equal(info.ModTime())
}

func (e *entry) id() uint32 {
	if e.identity == 0 {
		e.identity = identify(e.info, birthTime(e.path, e.info))
	}
	return e.identity
}

// open returns errChanged if the file is gone from its path. A rotation renumbers every
// generation, so one of those is looked for under the other names in its folder.
func (e *entry) open() (*os.File, error) {
	f, err := e.openAt(e.path)
	if !errors.Is(err, errChanged) || !hasCounter(e.path) {
		return f, err
	}
	dir := filepath.Dir(e.path)
	neighbours, _ := os.ReadDir(dir)
	for _, neighbour := range neighbours {
		if info, err := neighbour.Info(); err == nil && e.sameAs(info) {
			return e.openAt(filepath.Join(dir, neighbour.Name()))
		}
	}
	return nil, errChanged
}

func (e *entry) openAt(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|nonBlocking, 0)
	if err != nil {
		return nil, orChanged(err)
	}
	// A new file may have been given the inode of the one that was listed.
	if info, err := f.Stat(); err != nil || !os.SameFile(info, e.info) || identify(info, birthTimeOfOpen(f, info)) != e.id() {
		f.Close()
		return nil, cmp.Or(err, errChanged)
	}
	return f, nil
}

// with calls use with the file's content. It opens the file itself if f is nil.
func (e *entry) with(f *os.File, use func(*content) error) (err error) {
	if f == nil {
		if f, err = e.open(); err != nil {
			return err
		}
		defer f.Close()
	}
	c, err := newContent(f, e.unit)
	defer c.close()
	e.compressed = c.inflater != nil
	if err != nil {
		return err
	}
	return use(c)
}

// peek reads the start of the file's text into e.head, unless that has been done.
func (e *entry) peek(f *os.File) error {
	if e.head != nil {
		return nil
	}
	return e.with(f, func(c *content) error { e.head = c.head; return nil })
}

// verify returns errChanged unless the file has the text in which a position was taken.
func (e *entry) verify(f *os.File, at position) error {
	if err := e.peek(f); err != nil || !at.opening.begins(e.head) {
		return cmp.Or(err, errChanged)
	}
	if at.offset == 0 || e.compressed && at.ID == e.id() && at.Size == uint32(e.info.Size()) {
		return nil // This avoids decompressing every finished file at each start.
	}
	return e.with(f, func(c *content) error { return c.verify(at.place) })
}

// end returns the place at the end of the file's text.
func (e *entry) end() (end place, _ error) {
	err := e.with(nil, func(c *content) error {
		length, err := c.length(e.info.Size())
		if err == nil {
			end, err = c.placeAt(length)
		}
		return err
	})
	return end, err
}

// wasRewrittenSince reports whether the file has been written to since a generation was
// copied from it, and yet is no longer than that.
func (e *entry) wasRewrittenSince(generation *entry) bool {
	if uncompressed(generation.path) == uncompressed(e.path) || !e.info.ModTime().After(generation.info.ModTime()) {
		return false
	}
	end, err := generation.end()
	return err == nil && e.info.Size() <= end.offset
}
