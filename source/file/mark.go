package file

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/weirstream/weir/stream"
)

// sampleSize is part of the checkpoint format: changing it disowns every mark.
const sampleSize = 1 << 10

// errChanged means that a file no longer holds the bytes that were read from it.
var errChanged = errors.New("the file was replaced, truncated or removed")

// positionAt marks offset with a fingerprint of f up to there. It samples both
// ends of that part, because different files often share a header.
func positionAt(f io.ReaderAt, offset int64) (stream.Position, error) {
	n := min(offset, sampleSize)
	if n == 0 {
		return stream.Position{}, nil
	}
	samples := make([]byte, 2*n)
	_, headErr := f.ReadAt(samples[:n], 0)
	_, tailErr := f.ReadAt(samples[n:], offset-n)
	sum := sha256.Sum256(samples)
	return stream.Position{Offset: offset, Mark: hex.EncodeToString(sum[:12])}, orChanged(errors.Join(headErr, tailErr))
}

// verify returns errChanged unless f is the file in which at was taken.
func verify(f io.ReaderAt, at stream.Position) error {
	now, err := positionAt(f, at.Offset)
	if err == nil && now != at {
		return errChanged
	}
	return err
}

// holds reports whether path is the file in which at was taken.
func holds(path string, at stream.Position) (bool, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return false, nil
	}
	err := withFile(path, func(f *os.File) error { return verify(f, at) })
	if errors.Is(err, errChanged) {
		return false, nil
	}
	return err == nil, err
}

func withFile(path string, use func(*os.File) error) error {
	f, err := os.Open(path)
	if err != nil {
		return orChanged(err)
	}
	defer f.Close()
	return use(f)
}

// orChanged turns the signs of a file that has shrunk or gone into errChanged.
func orChanged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return errChanged
	}
	return err
}
