package table

import (
	"encoding/binary"
	"strings"
	"unsafe"
)

// Keys is a view of the keys in a chunk of pairs.
type Keys[K any] struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

// pair is the underlying type of stream.Pair.
type pair[K, V any] interface {
	~struct {
		Key   K `json:"key"`
		Value V `json:"value"`
	}
}

// KeysOf returns a view of the keys of pairs.
func KeysOf[K, V any, P pair[K, V]](pairs []P) Keys[K] {
	return Keys[K]{unsafe.Pointer(unsafe.SliceData(pairs)), uintptr(SizeOf[P]()), len(pairs)}
}

func codesOf[V any](entries []entry[V]) Keys[code] {
	return Keys[code]{unsafe.Pointer(&entries[0].code), unsafe.Sizeof(entries[0]), len(entries)}
}

func (k Keys[K]) at(i int) *K { return (*K)(unsafe.Add(k.first, uintptr(i)*k.stride)) }

func (k Keys[K]) strings() Keys[string] { return Keys[string](k) }

// SizeOf returns the size of a T, without what it refers to.
func SizeOf[T any]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*SizeOf[T]())
}

func asString[K any](key *K) *string { return (*string)(unsafe.Pointer(key)) }

// wordAt returns eight bytes of s, which the caller knows to be there.
func wordAt(s string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:])
}

func integerBits[K any](key *K) uint64 {
	var bits uint64
	*(*K)(unsafe.Pointer(&bits)) = *key
	return bits
}

// unpack returns the key that c holds.
func unpack[K any](kind keyKind, c *code, text *slab) (key K) {
	if kind == integerKey {
		return *(*K)(unsafe.Pointer(&c.lo))
	}
	*asString(&key) = text.unpack(c)
	return key
}

// A slab makes many small strings from one allocation.
type slab struct{ unused []byte }

const slabSize = 2048

func (s *slab) reserve(n int) {
	if len(s.unused) < n {
		s.unused = make([]byte, slabSize)
	}
}

func (s *slab) take(n int) string {
	text := unsafe.String(unsafe.SliceData(s.unused), n)
	s.unused = s.unused[n:]
	return text
}

func (s *slab) unpack(c *code) string {
	s.reserve(16)
	binary.LittleEndian.PutUint64(s.unused, c.lo)
	binary.LittleEndian.PutUint64(s.unused[8:], c.hi)
	return s.take(int(c.hi>>tagShift) - 1)
}

func (s *slab) copy(text string) string {
	if len(text) > slabSize/8 {
		return strings.Clone(text)
	}
	s.reserve(len(text))
	return s.take(copy(s.unused, text))
}
