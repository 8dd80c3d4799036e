package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/weirstream/weir/internal/data/codec"
)

// Version is the format that this package writes, and the newest it reads.
const Version = 1

const magic = "WEIR"

var (
	crcTable = crc32.MakeTable(crc32.Castagnoli)
	errNewer = errors.New("needs a newer Weir")
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, crcTable) }

// encodeEnvelope lays out the magic, the version, the value, and a checksum of all three.
func encodeEnvelope[T any](c *codec.Codec[T], value T) ([]byte, error) {
	w := codec.Writer{Bytes: []byte(magic)}
	w.Uint(Version)
	c.Write(&w, value)
	return binary.LittleEndian.AppendUint32(w.Bytes, checksum(w.Bytes)), w.Err
}

// decodeEnvelope reverses encodeEnvelope, and validates the value. With any error it returns the
// zero value, so that no part of a bad one is used. Its errors have no subject, as in "fails its
// checksum", so the caller puts the name of the thing that was read before them.
func decodeEnvelope[T any](c *codec.Codec[T], data []byte, validate func(*T) error) (zero T, _ error) {
	end := len(data) - crc32.Size
	if end < len(magic) || !bytes.HasPrefix(data, []byte(magic)) {
		return zero, errors.New("is cut short, or is not Weir's")
	}
	if checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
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

func mustCodec[T any]() *codec.Codec[T] {
	c, err := codec.For[T]()
	if err != nil {
		panic(err)
	}
	return c
}
