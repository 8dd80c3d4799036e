package table

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/weirstream/weir/internal/data/erased"
)

// Keys is a view of the keys in a chunk of pairs. They must have the key type of
// the table or hasher that they are given to.
type Keys struct {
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
func KeysOf[K, V any, P pair[K, V]](pairs []P) Keys {
	return Keys{unsafe.Pointer(unsafe.SliceData(pairs)), unsafe.Sizeof(pairs[0]), len(pairs)}
}

// KeysIn is [KeysOf] for pairs whose type is erased.
func KeysIn(pairs erased.Slice) Keys { return Keys{pairs.Data(), uintptr(pairs.Size()), pairs.Len()} }

// Len returns the number of keys.
func (k Keys) Len() int { return k.n }

func (k Keys) at(i int) unsafe.Pointer { return unsafe.Add(k.first, uintptr(i)*k.stride) }

func (k Keys) text(i int) string { return *(*string)(k.at(i)) }

// keyAt is [Keys.at] for generic code. That is compiled in the user's package, where
// only other generic functions can be inlined into it.
func keyAt[K any](k Keys, i int) *K { return (*K)(unsafe.Add(k.first, uintptr(i)*k.stride)) }

// KeyAt returns one of the keys.
func KeyAt[K any](k Keys, i int) K { return *keyAt[K](k, i) }

// setEntries also finds the codes, which are at the end of each entry.
func (t *Index) setEntries(entries erased.Slice) {
	t.entries, t.entryCodes = entries, KeysIn(entries)
	t.entryCodes.first = unsafe.Add(entries.Data(), entries.Size()-int(unsafe.Sizeof(code{})))
}

func (t *Index) code(id ID) *code { return (*code)(t.entryCodes.at(int(id))) }

// Entries returns the entries by ID. The slice is good until the next Insert.
func (t Table[K, V]) Entries() []Entry[V] { return *(*[]Entry[V])(unsafe.Pointer(&t.Index.entries)) }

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
