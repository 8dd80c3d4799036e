// Package sst writes and reads files of sorted rows, which LevelDB and its heirs call sorted
// string tables. docs/format.md describes the bytes.
//
// Rows are in order of tag, hash of key, key and sub-key. The hash is the one that picks a key's
// shard, so each shard's keys lie together. Nothing here knows what keys or values mean.
package sst

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/internal/shard"
)

// A Row is one piece of an operator's state. A newer row with the same tag, key and sub-key
// replaces it. A row that is read is good only until the function that is given it returns.
type Row struct {
	// Tag is the time, such as a pane's end, at which the row expires, or zero.
	Tag int64
	// Key is empty for records that have none. Sub tells apart the rows of one key.
	Key, Sub []byte
	// Value is empty if the row has none.
	Value []byte
	// Touched is the time at which the row expires unless it has a Wake, or zero.
	Touched int64
	// Timer is the time of the key's timer, or zero.
	Timer int64
	// Wake is when the operator must look at the key again, or zero. Files index it.
	Wake int64
}

// IsTombstone reports whether the row only deletes an older one.
func (r *Row) IsTombstone() bool { return len(r.Value) == 0 && r.Timer == 0 }

// Never is the expiry of a row that has none.
const Never = math.MaxInt64

// Expiry returns the horizon from which the row counts as deleted.
func (r *Row) Expiry() int64 {
	switch {
	case r.Tag != 0:
		return r.Tag
	case r.Touched != 0 && r.Wake == 0:
		return r.Touched
	}
	return Never
}

// IsLive reports whether the row is neither deleted nor expired at a horizon.
func (r *Row) IsLive(horizon int64) bool { return !r.IsTombstone() && r.Expiry() > horizon }

// A Position is the part of a row's place in the order that is a number.
type Position struct {
	Tag  int64  `cbor:"1,keyasint,omitempty"`
	Hash uint32 `cbor:"2,keyasint,omitempty"`
}

// Compare returns -1, 0 or +1.
func (p Position) Compare(q Position) int {
	if p.Tag != q.Tag {
		return cmp.Compare(p.Tag, q.Tag)
	}
	return cmp.Compare(p.Hash, q.Hash)
}

// A Span is the positions from First to Last, both included.
type Span struct{ First, Last Position }

// Everything is the span of all rows.
var Everything = Span{Position{math.MinInt64, 0}, Position{math.MaxInt64, math.MaxUint32}}

// SpanOf returns the span of some of one tag's hashes.
func SpanOf(tag int64, hashes shard.Hashes) Span {
	return Span{Position{tag, hashes.First}, Position{tag, hashes.Last}}
}

// These flags say which parts an encoded row has.
const (
	hasSub = 1 << iota
	hasTouched
	hasTimer
	hasWake
	wakesAtTimer
)

const (
	hashBytes = 4
	timeBytes = 8
)

// An encoded row is its hash, the size of its body, and the body. The tag is kept elsewhere.
type encoded []byte

func (e encoded) hash() uint32 { return binary.LittleEndian.Uint32(e) }

// appendTo encodes the row.
func (r *Row) appendTo(data []byte, hash uint32) []byte {
	flags, size := byte(0), 1+blobSize(r.Key)+len(r.Value)
	if len(r.Sub) > 0 {
		flags, size = hasSub, size+blobSize(r.Sub)
	}
	var room [3 * timeBytes]byte
	times := room[:0]
	if r.Touched != 0 {
		flags, times = flags|hasTouched, binary.LittleEndian.AppendUint64(times, uint64(r.Touched))
	}
	if r.Timer != 0 {
		flags, times = flags|hasTimer, binary.LittleEndian.AppendUint64(times, uint64(r.Timer))
	}
	if r.Wake != 0 && r.Wake == r.Timer {
		flags |= wakesAtTimer
	} else if r.Wake != 0 {
		flags, times = flags|hasWake, binary.LittleEndian.AppendUint64(times, uint64(r.Wake))
	}

	data = binary.AppendUvarint(binary.LittleEndian.AppendUint32(data, hash), uint64(size+len(times)))
	data = appendBlob(append(data, flags), r.Key)
	if flags&hasSub != 0 {
		data = appendBlob(data, r.Sub)
	}
	if len(times) > 0 {
		data = append(data, times...)
	}
	return append(data, r.Value...)
}

func appendBlob(data, blob []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(blob))), blob...)
}

func blobSize(blob []byte) int {
	size := len(blob) + 1
	for n := len(blob); n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

// blobEnd returns where the contents of a blob at an offset start and end. The end is past
// that of data if the blob is cut short.
func blobEnd(data []byte, offset int) (start, end int) {
	if offset < len(data) && data[offset] < 0x80 {
		return offset + 1, offset + 1 + int(data[offset])
	}
	return longBlobEnd(data, offset)
}

func longBlobEnd(data []byte, offset int) (start, end int) {
	size, n := binary.Uvarint(data[min(offset, len(data)):])
	if n <= 0 || size > uint64(len(data)) {
		return 0, len(data) + 1
	}
	return offset + n, offset + n + int(size)
}

// cutRow splits the first row off some rows. It returns nil if that is cut short.
func cutRow(rows []byte) (row encoded, rest []byte) {
	if len(rows) > hashBytes {
		if size := int(rows[hashBytes]); size < 0x80 && size < len(rows)-hashBytes {
			return rows[:hashBytes+1+size], rows[hashBytes+1+size:]
		}
	}
	if _, end := blobEnd(rows, hashBytes); end <= len(rows) {
		return rows[:end], rows[end:]
	}
	return nil, nil
}

// decode sets all of r but its tag, and reports whether the row is well formed.
func (e encoded) decode(r *Row) bool {
	body, _ := blobEnd(e, hashBytes)
	start, end := blobEnd(e, body+1)
	if end > len(e) {
		return false
	}
	flags := e[body]
	r.Key, r.Sub, r.Value, r.Touched, r.Timer, r.Wake = e[start:end], nil, e[end:], 0, 0, 0
	return flags == 0 || r.decodeParts(flags)
}

// decodeParts moves the optional parts from the front of r.Value to their fields.
func (r *Row) decodeParts(flags byte) bool {
	if flags&hasSub != 0 {
		start, end := blobEnd(r.Value, 0)
		if end > len(r.Value) {
			return false
		}
		r.Sub, r.Value = r.Value[start:end], r.Value[end:]
	}
	ok := (flags&hasTouched == 0 || r.takeTime(&r.Touched)) && (flags&hasTimer == 0 || r.takeTime(&r.Timer)) && (flags&hasWake == 0 || r.takeTime(&r.Wake))
	if flags&wakesAtTimer != 0 {
		r.Wake = r.Timer
	}
	return ok
}

func (r *Row) takeTime(into *int64) bool {
	if len(r.Value) < timeBytes {
		return false
	}
	*into, r.Value = int64(binary.LittleEndian.Uint64(r.Value)), r.Value[timeBytes:]
	return true
}

// compareKeys orders two rows that have the same position. It reads no further than it must.
func compareKeys(a, b encoded) int {
	aFlags, _ := blobEnd(a, hashBytes)
	bFlags, _ := blobEnd(b, hashBytes)
	aKey, aEnd := a.blob(aFlags + 1)
	bKey, bEnd := b.blob(bFlags + 1)
	if order := bytes.Compare(aKey, bKey); order != 0 || aEnd > len(a) || bEnd > len(b) || (a[aFlags]|b[bFlags])&hasSub == 0 {
		return order
	}
	var x, y Row
	a.decode(&x)
	b.decode(&y)
	return bytes.Compare(x.Sub, y.Sub)
}

// blob returns the one at an offset, or nil if that is cut short, and where it ends.
func (e encoded) blob(offset int) (_ []byte, end int) {
	start, end := blobEnd(e, offset)
	if end > len(e) {
		return nil, end
	}
	return e[start:end], end
}
