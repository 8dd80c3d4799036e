package table

import (
	"hash/maphash"
	"math/rand/v2"
	"reflect"
)

// A code is a key in 16 bytes. It holds an integer or a string of up to 15
// bytes outright, and only the hash of any other key, which is then "spilled".
// The top byte is a tag and never zero: for a string, its length plus one.
type code struct{ lo, hi uint64 }

const (
	maxInline  = 15
	tagShift   = 56
	spilledTag = 1 << 63
	integerTag = 1 << tagShift
)

func (c code) spilled() bool { return c.hi&spilledTag != 0 }

// Seeds differ from process to process, so input cannot be made to collide.
var (
	seed           = maphash.MakeSeed()
	seedLo, seedHi = rand.Uint64(), rand.Uint64()
)

// hash gives a slot in its low half and a stripe in its high half.
func (c code) hash() uint64 { return mix(c.lo^seedLo, c.hi^seedHi) }

type keyKind int

const (
	otherKey keyKind = iota
	stringKey
	integerKey
)

// A Hasher hashes chunks of keys. It is not safe for concurrent use.
type Hasher struct {
	kind keyKind
	// loadKeys sets the codes of keys that are not strings.
	loadKeys func([]code, Keys)

	codes  []code
	hashes []uint64
	longs  []int32
}

// NewHasher returns a hasher that agrees with all others in the process.
func NewHasher[K comparable]() Hasher {
	t := reflect.TypeFor[K]()
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return Hasher{kind: stringKey}
	case zero.CanInt(), zero.CanUint(), t.Kind() == reflect.Bool, t.Size() == 0:
		return Hasher{kind: integerKey, loadKeys: loadIntegers[K]}
	}
	return Hasher{loadKeys: loadOthers[K]}
}

func loadIntegers[K any](codes []code, keys Keys) {
	for i := range codes {
		codes[i] = code{integerBits(keyAt[K](keys, i)), integerTag}
	}
}

func loadOthers[K comparable](codes []code, keys Keys) {
	for i := range codes {
		codes[i] = code{maphash.Comparable(seed, *keyAt[K](keys, i)), spilledTag}
	}
}

// Clone returns a hasher for the same type of key, for another goroutine.
func (h *Hasher) Clone() Hasher { return Hasher{kind: h.kind, loadKeys: h.loadKeys} }

// Stripes returns, for each key, a number below n. The result is good until the
// next call.
func (h *Hasher) Stripes(keys Keys, n int) []uint64 {
	h.load(keys, nil)
	for i, hash := range h.hashes {
		h.hashes[i] = (hash >> 32) * uint64(n) >> 32
	}
	return h.hashes
}

// load sets codes and hashes, and reports whether any key is spilled. Slots,
// if any, are those in which the keys will be looked up.
func (h *Hasher) load(keys Keys, slots []uint32) (anySpilled bool) {
	h.codes, h.hashes = resize(h.codes, keys.n), resize(h.hashes, keys.n)
	if h.kind == stringKey {
		return packStrings(h.codes, h.hashes, keys, slots) && h.loadLong(keys)
	}
	h.loadKeys(h.codes, keys)
	for i, c := range h.codes {
		h.hashes[i] = c.hash()
	}
	return h.kind == otherKey
}

// loadLong sets what packStrings leaves undefined. It lists the long strings
// first, since a branch for each would be hard to predict.
func (h *Hasher) loadLong(keys Keys) (anyLong bool) {
	longs, n := resize(h.longs, keys.n), 0
	for i := range longs {
		longs[n] = int32(i)
		n += int(uint64(maxInline-len(keys.text(i))) >> 63)
	}
	h.longs = longs[:n]
	for _, i := range h.longs {
		c := longCode(keys.text(int(i)))
		h.codes[i], h.hashes[i] = c, c.hash()
	}
	return n > 0
}
