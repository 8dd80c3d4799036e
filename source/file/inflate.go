package file

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// errDamaged marks a compressed file that cannot be decompressed.
var errDamaged = errors.New("its compressed data is damaged")

// An inflater reads a compressed file at offsets in its text. Going forward costs
// the bytes in between. Going back costs nothing within its window, and otherwise
// means starting again.
type inflater struct {
	file io.ReaderAt
	open decompressor

	stream io.ReadCloser // nil until it is needed
	err    error         // the error with which the stream ended
	window []byte        // the bytes that it gave last
	from   int64         // the offset of window
	behind int64         // how many bytes before a read stay in the window
}

const (
	inflateStep = 64 << 10
	minBehind   = 512 << 10
	maxBehind   = 64 << 20
)

// newInflater returns nil unless head starts a compressed file.
func newInflater(file io.ReaderAt, head []byte) *inflater {
	if open := decompressorFor(head); open != nil {
		return &inflater{file: file, open: open, behind: minBehind}
	}
	return nil
}

// ReadAt returns io.ErrUnexpectedEOF at the end of a file that is cut short.
func (z *inflater) ReadAt(p []byte, offset int64) (int, error) {
	if offset < z.from {
		z.close()
		*z = inflater{file: z.file, open: z.open, behind: min(2*z.behind, maxBehind)}
	}
	for z.err == nil && z.from+int64(len(z.window))-offset < int64(len(p)) {
		z.slide(offset - z.behind)
		z.inflate()
	}
	n := copy(p, z.window[min(offset-z.from, int64(len(z.window))):])
	if n < len(p) {
		return n, z.err
	}
	return n, nil
}

// slide drops the bytes before an offset, once they are most of the window.
func (z *inflater) slide(offset int64) {
	if n := min(offset-z.from, int64(len(z.window))); n > int64(len(z.window))*3/4 {
		z.window, z.from = z.window[:copy(z.window, z.window[n:])], z.from+n
	}
}

func (z *inflater) inflate() {
	if z.stream == nil {
		stream, err := z.open(bufio.NewReaderSize(io.NewSectionReader(z.file, 0, math.MaxInt64), inflateStep))
		if err != nil {
			z.fail(err)
			return
		}
		z.stream = stream
	}
	held := len(z.window)
	z.window = slices.Grow(z.window, inflateStep)
	n, err := z.stream.Read(z.window[held : held+inflateStep])
	z.window = z.window[:held+n]
	z.fail(err)
}

func (z *inflater) fail(err error) {
	z.err = err
	if unlessEnd(err) != nil {
		z.err = fmt.Errorf("%w (%w); replace the file, or leave it out with WithExclude", errDamaged, err)
	}
}

func (z *inflater) close() {
	if z.stream != nil {
		z.stream.Close()
	}
}
