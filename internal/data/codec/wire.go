package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// A Writer appends values to Bytes. The zero value is ready to use.
type Writer struct {
	Bytes []byte
	// Err is the first failure, after which Bytes is useless.
	Err error

	scratch *bytes.Buffer
	// depth counts the references that lead to what is being written, and path has
	// those beyond usualDepth.
	depth int
	path  map[reference]bool
}

func (w *Writer) fail(err error) { w.Err = cmp.Or(w.Err, err) }

// Uint writes a varint.
func (w *Writer) Uint(v uint64) { w.Bytes = binary.AppendUvarint(w.Bytes, v) }

// Int writes a zigzag varint.
func (w *Writer) Int(v int64) { w.Bytes = binary.AppendVarint(w.Bytes, v) }

// Float writes eight bytes, little-endian.
func (w *Writer) Float(v float64) {
	w.Bytes = binary.LittleEndian.AppendUint64(w.Bytes, math.Float64bits(v))
}

// Bool writes one byte.
func (w *Writer) Bool(v bool) {
	var b byte
	if v {
		b = 1
	}
	w.Bytes = append(w.Bytes, b)
}

// Blob writes a length and then the bytes.
func (w *Writer) Blob(v []byte) {
	w.Uint(uint64(len(v)))
	w.Bytes = append(w.Bytes, v...)
}

// makeBlob turns what has been written since an offset into a blob.
func (w *Writer) makeBlob(start int) {
	var room [binary.MaxVarintLen64]byte
	w.Bytes = slices.Insert(w.Bytes, start, binary.AppendUvarint(room[:0], uint64(len(w.Bytes)-start))...)
}

// emptySlice is a length of zero in two bytes. It tells an empty byte slice from
// a nil one, and is still a blob to whatever only passes over it.
const emptySlice = "\x80\x00"

func (w *Writer) byteSlice(v []byte) {
	if v != nil && len(v) == 0 {
		w.literal(emptySlice)
	} else {
		w.Blob(v)
	}
}

// Text writes a string as a blob.
func (w *Writer) Text(v string) {
	w.Uint(uint64(len(v)))
	w.Bytes = append(w.Bytes, v...)
}

var errTruncated = errors.New("the data ends in the middle of a value")

// A Reader consumes what a [Writer] wrote from the front of Bytes.
type Reader struct {
	Bytes []byte
	// Err is the first failure, after which every read gives a zero value.
	Err error

	depth int // of references that lead to what is being read
}

func (r *Reader) fail(err error) {
	if err != nil {
		r.Err, r.Bytes = cmp.Or(r.Err, err), nil
	}
}

// More reports whether there is anything left to read.
func (r *Reader) More() bool { return len(r.Bytes) > 0 }

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.Bytes)
	if n <= 0 {
		r.fail(errTruncated)
		return 0
	}
	r.Bytes = r.Bytes[n:]
	return v
}

// Int reads a zigzag varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Float reads a float.
func (r *Reader) Float() float64 {
	var bits [8]byte
	copy(bits[:], r.take(8))
	return math.Float64frombits(binary.LittleEndian.Uint64(bits[:]))
}

// Bool reads a boolean.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Blob reads a blob, and returns it as a part of Bytes.
func (r *Reader) Blob() []byte { return r.take(r.Uint()) }

// withinBlob calls read, which must use up the next blob and sees nothing else.
func (r *Reader) withinBlob(read func()) {
	blob := r.Blob()
	rest := r.Bytes
	r.Bytes = blob
	read()
	r.check(!r.More())
	if r.Err == nil {
		r.Bytes = rest
	}
}

func (r *Reader) byteSlice() []byte {
	if r.accept(emptySlice) {
		return []byte{}
	}
	return append([]byte(nil), r.Blob()...)
}

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.Bytes)) {
		r.fail(errTruncated)
		return nil
	}
	taken := r.Bytes[:n:n]
	r.Bytes = r.Bytes[n:]
	return taken
}
