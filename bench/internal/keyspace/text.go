package keyspace

import "strings"

// Width returns the length of every key.
func (s Space) Width() int {
	if s.Draw == IDs {
		return 36
	}
	return 16
}

// AppendKey appends the key that has a number. Keys are hexadecimal, in no order, and ids have the
// form of a UUID.
func (s Space) AppendKey(to []byte, number int) []byte {
	high := mix(^uint64(number))
	if s.Draw != IDs {
		return appendHex(to, high, 16)
	}
	low := mix(high)
	to = append(appendHex(to, high>>32, 8), '-')
	to = append(appendHex(to, high>>16, 4), '-')
	to = append(appendHex(to, high, 4), '-')
	to = append(appendHex(to, low>>48, 4), '-')
	return appendHex(to, low, 12)
}

// appendHex appends the last digits of x.
func appendHex(to []byte, x uint64, digits int) []byte {
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		to = append(to, "0123456789abcdef"[x>>shift&15])
	}
	return to
}

// Sampled reports whether a key is among the one in 256 whose last totals are the answer of a
// count. A sink that kept every key's total would be as large as the state.
func Sampled(key string) bool { return strings.HasSuffix(key, "00") }

// Tail returns the part of an id that goes into the digest. To hash all of it would take a
// noticeable share of a pass.
func Tail(id string) string { return id[len(id)-8:] }
