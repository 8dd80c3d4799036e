package file

import (
	"compress/bzip2"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A decompressor's reader ends with io.ErrUnexpectedEOF if its input is cut short.
type decompressor func(io.Reader) (io.ReadCloser, error)

// decompressorFor returns nil unless head starts a gzip, zstd, xz or bzip2 file.
func decompressorFor(head []byte) decompressor {
	switch {
	case startsAs(head, "\x1f\x8b"):
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case startsAs(head, "\x28\xb5\x2f\xfd") && len(head) > 1, new(zstd.Header).Decode(head) == nil:
		return openZstd
	case startsAs(head, "\xfd7zXZ\x00"):
		return openXZ
	case bzip2Start.Match(head):
		return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	}
	return nil
}

// bzip2Start includes the magic number that follows the header, since "BZh" alone could be text.
var bzip2Start = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)

// startsAs allows for a file of which only the first few bytes have been written.
func startsAs(head []byte, magic string) bool {
	return len(head) > 0 && strings.HasPrefix(magic, string(head[:min(len(head), len(magic))]))
}

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func openXZ(r io.Reader) (io.ReadCloser, error) {
	stream, err := xz.NewReader(&xzInput{Reader: r})
	return io.NopCloser(stream), err
}

// An xzInput returns io.EOF only after a stream's footer, which ends in "YZ", and any padding. The
// decoder alone would accept a file that is cut off between two xz blocks.
type xzInput struct {
	io.Reader
	last [2]byte // the last two bytes that were not zero
}

func (x *xzInput) Read(p []byte) (int, error) {
	n, err := x.Reader.Read(p)
	for _, b := range p[:n] {
		if b != 0 {
			x.last = [2]byte{x.last[1], b}
		}
	}
	if errors.Is(err, io.EOF) && string(x.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
