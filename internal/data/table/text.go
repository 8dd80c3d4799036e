package table

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// A string of 16 to maxMedium bytes, such as a UUID, is covered by three spans of
// 16 that may overlap. Hashing and comparing those has no branch on the length.
const maxMedium = 48

var textSeeds = [6]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// AppendShort appends the length and the bytes of an entry's key, if that is a string which the
// entry holds itself. That is quicker than making the string.
func (t *Index) AppendShort(data []byte, id ID) (_ []byte, ok bool) {
	c := t.code(id)
	if t.kind != stringKey || c.spilled() {
		return data, false
	}
	n := byte(c.hi>>tagShift) - 1
	whole := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, c.lo<<8|uint64(n)), c.hi<<8|c.lo>>56)
	return whole[:len(data)+1+int(n)], true
}

// longCode returns the code of a string that is too long to be held in one.
func longCode(s string) code {
	n, k := len(s), &textSeeds
	if n > maxMedium {
		return code{maphash.String(seed, s), spilledTag | uint64(n)}
	}
	middle := (n - 16) >> 1
	hash := mix(wordAt(s, 0)^k[0], wordAt(s, 8)^k[1]) ^
		mix(wordAt(s, middle)^k[2], wordAt(s, middle+8)^k[3]) ^
		mix(wordAt(s, n-16)^k[4], wordAt(s, n-8)^k[5])
	return code{hash, spilledTag | uint64(n)}
}

// longEqual compares two such strings, which have the same length.
func longEqual(a, b string) bool {
	n := len(a)
	if n > maxMedium {
		return a == b
	}
	middle := (n - 16) >> 1
	differ := func(at int) uint64 { return wordAt(a, at) ^ wordAt(b, at) }
	return differ(0)|differ(8)|differ(middle)|differ(middle+8)|differ(n-16)|differ(n-8) == 0
}
