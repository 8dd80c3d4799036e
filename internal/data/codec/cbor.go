package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// The major types of RFC 8949, as the top three bits of an item's first byte.
const (
	majorUint byte = iota << 5
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
)

// These are whole items, or the bytes that begin one.
const (
	cborFalse   = "\xf4"
	cborTrue    = "\xf5"
	cborNull    = "\xf6"
	cborFloat32 = "\xfa"
	cborFloat64 = "\xfb"
	// cborIndirection is tag 22098, which is registered to mark a pointer.
	cborIndirection = "\xd9\x56\x52"
)

// The low five bits of a first byte are a number below oneByte, or else say that
// the number follows in 1, 2, 4 or 8 bytes.
const (
	oneByte    = 24
	eightBytes = 27
)

func (w *Writer) literal(s string) { w.Bytes = append(w.Bytes, s...) }

// head begins an item, in its shortest form. N is its value or its length.
func (w *Writer) head(major byte, n uint64) {
	switch {
	case n < oneByte:
		w.Bytes = append(w.Bytes, major|byte(n))
	case n <= math.MaxUint8:
		w.Bytes = append(w.Bytes, major|oneByte, byte(n))
	case n <= math.MaxUint16:
		w.Bytes = binary.BigEndian.AppendUint16(append(w.Bytes, major|(oneByte+1)), uint16(n))
	case n <= math.MaxUint32:
		w.Bytes = binary.BigEndian.AppendUint32(append(w.Bytes, major|(oneByte+2)), uint32(n))
	default:
		w.Bytes = binary.BigEndian.AppendUint64(append(w.Bytes, major|eightBytes), n)
	}
}

// item writes a string of text or of bytes.
func (w *Writer) item[S string | []byte](major byte, s S) {
	w.head(major, uint64(len(s)))
	w.Bytes = append(w.Bytes, s...)
}

var errMismatch = errors.New("the data does not fit the type that reads it")

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// accept consumes s if it comes next.
func (r *Reader) accept(s string) bool {
	found := hasPrefix(r.Bytes, s)
	if found {
		r.Bytes = r.Bytes[len(s):]
	}
	return found
}

func (r *Reader) nextIs(major byte) bool { return r.More() && r.Bytes[0]>>5 == major>>5 }

// head returns the value or the length of the next item, which must be of a major type.
func (r *Reader) head(major byte) uint64 {
	if !r.nextIs(major) || r.Bytes[0]-major > eightBytes {
		r.fail(errMismatch)
		return 0
	}
	n := uint64(r.take(1)[0] - major)
	if n < oneByte {
		return n
	}
	return r.bigEndian(1 << (n - oneByte))
}

func (r *Reader) bigEndian(size uint64) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// item returns a string of text or of bytes, as a part of Bytes.
func (r *Reader) item(major byte) []byte { return r.take(r.head(major)) }

// count returns the length of an array or a map. It is never more than the bytes
// that are left, so damaged data cannot ask for a huge allocation.
func (r *Reader) count(major byte) int {
	n := r.head(major)
	if n > uint64(len(r.Bytes)) {
		r.fail(errTruncated)
		return 0
	}
	return int(n)
}

// marshal leaves the value behind a pointer to the CBOR library.
func (w *Writer) marshal(pointer any) {
	if w.scratch == nil {
		w.scratch = new(bytes.Buffer)
	}
	w.scratch.Reset()
	w.fail(encoder.MarshalToBuffer(pointer, w.scratch))
	w.Bytes = append(w.Bytes, w.scratch.Bytes()...)
}

// unmarshal leaves the next item to the CBOR library.
func (r *Reader) unmarshal(pointer any) {
	rest, err := decoder.UnmarshalFirst(r.Bytes, pointer)
	r.Bytes = rest
	r.fail(err)
}

func (r *Reader) skip() { r.unmarshal(new(cbor.RawMessage)) }

// The library's defaults drop a NaN's payload, refuse invalid UTF-8 and limit
// sizes when reading but not when writing.
var (
	encoder = must(cbor.EncOptions{NaNConvert: cbor.NaNConvertNone}.UserBufferEncMode())
	decoder = must(cbor.DecOptions{
		UTF8:             cbor.UTF8DecodeInvalid,
		MaxNestedLevels:  math.MaxUint16,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
	}.DecMode())
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
