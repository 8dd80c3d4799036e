package file

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/weirstream/weir/internal/connector/lines"
)

// sampleSize is how many bytes a digest covers at each end of a text. It is part of the checkpoint
// format: with another value, no stored position would match its file.
const sampleSize = 1 << 10

// errChanged means that a file no longer holds the bytes that were read from it.
var errChanged = errors.New("the file was replaced, truncated or removed")

// orChanged turns the signs of a file that has shrunk or gone into errChanged.
func orChanged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return errChanged
	}
	return err
}

// A content is the text of an open file, which it decompresses if need be. All
// offsets are in that text, so a position outlasts the file's compression.
type content struct {
	io.ReaderAt
	file     *os.File
	inflater *inflater // nil unless the file is compressed
	// start is past any NULs that begin the file. Truncating a file leaves such a
	// hole if its writer does not append.
	start int64
	head  []byte // the first sampleSize bytes from start, or all if there are fewer
}

// newContent reads the head of a file. unit is the size of the encoding's code unit, and a hole is
// a multiple of it.
func newContent(f *os.File, unit int) (*content, error) {
	c := &content{ReaderAt: f, file: f}
	err := c.readHead()
	c.inflater = newInflater(f, c.head)
	if c.inflater != nil {
		c.ReaderAt = c.inflater
		err = c.readHead()
	}
	if err == nil && len(c.head) > 0 && c.head[0] == 0 {
		err = c.skipHole(int64(unit))
	}
	return c, err
}

func (c *content) close() {
	if c.inflater != nil {
		c.inflater.close()
	}
}

func (c *content) readHead() error {
	c.head = make([]byte, sampleSize)
	n, err := c.ReadAt(c.head, c.start)
	c.head = c.head[:n]
	return unlessEnd(err)
}

// unlessEnd returns nil for the end of a file, even of one that is cut short.
func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func (c *content) skipHole(unit int64) error {
	if c.inflater == nil {
		c.start = firstData(c.file)
	}
	buffer, zeros := make([]byte, 64<<10), make([]byte, 64<<10)
	for {
		n, err := c.ReadAt(buffer, c.start)
		if err == nil && bytes.Equal(buffer, zeros) {
			c.start += int64(n)
			continue
		}
		c.start += int64(n - len(bytes.TrimLeft(buffer[:n], "\x00")))
		c.start -= c.start % unit
		return cmp.Or(unlessEnd(err), c.readHead())
	}
}

// text returns the content for reading as lines. carried is the start of its first line, if that is
// in another file.
func (c *content) text(carried string) lines.File {
	return lines.File{ReaderAt: c, Start: c.start, Carried: carried}
}

// limit returns the offset up to which to read a file of some size on disk.
func (c *content) limit(size int64) int64 {
	if c.inflater != nil {
		return math.MaxInt64
	}
	return size
}

// length returns how long the text is, in a file of some size on disk.
func (c *content) length(size int64) (int64, error) {
	if c.inflater == nil {
		return size, nil
	}
	n, err := io.Copy(io.Discard, io.NewSectionReader(c, c.start, math.MaxInt64-c.start))
	return c.start + n, unlessEnd(err)
}

// placeAt returns the place at an offset. Its digest covers both ends of the text before the
// offset, because different files often share a header.
func (c *content) placeAt(offset int64) (place, error) {
	n := min(offset-c.start, sampleSize)
	if n <= 0 {
		return place{opening: openingOf(c.head)}, nil
	}
	if n > int64(len(c.head)) {
		return place{}, errChanged
	}
	samples := append(make([]byte, 0, 2*n), c.head[:n]...)[:2*n]
	if read, err := c.ReadAt(samples[n:], offset-n); int64(read) < n {
		return place{}, cmp.Or(unlessEnd(err), errChanged)
	}
	sum := sha256.Sum256(samples)
	return place{offset, [12]byte(sum[:]), openingOf(c.head[:n])}, nil
}

// verify returns errChanged unless this is the text in which a place was taken.
func (c *content) verify(at place) error {
	if !at.opening.begins(c.head) {
		return errChanged
	}
	now, err := c.placeAt(at.offset)
	if err == nil && (now.offset != at.offset || now.digest != at.digest) {
		return errChanged
	}
	return err
}

// verifyAgain is verify for a file that may have been rewritten since it was opened.
// A compressed file has a checksum of its own for that.
func (c *content) verifyAgain(at place) error {
	if c.inflater != nil {
		return nil
	}
	now := *c
	if err := now.readHead(); err != nil || !bytes.HasPrefix(now.head, c.head) {
		return cmp.Or(err, errChanged)
	}
	return now.verify(at)
}

// verifyLength returns errChanged if the file has shrunk below a length.
func (c *content) verifyLength(length int64) error {
	if c.inflater != nil {
		return nil
	}
	_, err := c.placeAt(length)
	return err
}

// A place is an offset in a text, with checksums that tell that text from others.
type place struct {
	offset  int64
	digest  [12]byte // zero at the start
	opening opening
}

// An opening is a checksum of how a text begins. It covers up to sampleSize bytes: those before a
// place or, for a place at the start, those that the text had at the time.
type opening struct {
	Length         uint16
	Sum, FirstLine uint32
}

func openingOf(head []byte) opening {
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return opening{uint16(len(head)), crc32.ChecksumIEEE(head), crc32.ChecksumIEEE(line)}
}

func (o opening) begins(head []byte) bool {
	return int(o.Length) <= len(head) && crc32.ChecksumIEEE(head[:o.Length]) == o.Sum
}

// isLong reports whether another text is unlikely to begin the same way by chance.
func (o opening) isLong() bool { return o.Length == sampleSize }

// resembles reports whether two openings of any lengths could be of one text.
func (o opening) resembles(other opening) bool {
	return o == other || o.FirstLine == other.FirstLine && o.Length != other.Length
}
