package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
)

// Version is the format that this package writes, and the newest it reads.
const Version = 2

const magic = "WEIR"

var errNewer = errors.New("needs a newer Weir")

// encodeEnvelope lays out the magic, the version, the value, and a checksum of all three.
func encodeEnvelope[T any](c *codec.Codec[T], value T) ([]byte, error) {
	w := codec.Writer{Bytes: []byte(magic)}
	w.Uint(Version)
	c.Write(&w, value)
	return binary.LittleEndian.AppendUint32(w.Bytes, segment.Checksum(w.Bytes)), w.Err
}

// decodeEnvelope reverses encodeEnvelope, and validates the value. With any error it returns the
// zero value, so that no part of a bad one is used. Its errors have no subject, as in "fails its
// checksum", so the caller puts the name of the thing that was read before them.
func decodeEnvelope[T any](c *codec.Codec[T], data []byte, validate func(*T) error) (zero T, _ error) {
	end := len(data) - crc32.Size
	if end < len(magic) || !bytes.HasPrefix(data, []byte(magic)) {
		return zero, errors.New("is cut short, or is not Weir's")
	}
	if segment.Checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return zero, errors.New("fails its checksum")
	}
	r := codec.Reader{Bytes: data[len(magic):end]}
	if version := r.Uint(); version > Version {
		return zero, fmt.Errorf("%w: it has format version %d, and this program reads up to %d", errNewer, version, Version)
	}
	value := c.Read(&r)
	if r.Err != nil {
		return zero, fmt.Errorf("cannot be decoded: %w", r.Err)
	}
	if err := validate(&value); err != nil {
		return zero, fmt.Errorf("makes no sense: %w", err)
	}
	return value, nil
}

// versionOf returns the version of an envelope, or zero if data is not one.
func versionOf(data []byte) uint64 {
	r := codec.Reader{Bytes: bytes.TrimPrefix(data, []byte(magic))}
	return r.Uint()
}

func mustCodec[T any]() *codec.Codec[T] {
	c, err := codec.For[T]()
	if err != nil {
		panic(err)
	}
	return c
}
