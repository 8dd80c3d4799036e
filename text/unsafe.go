package text

import (
	"math/bits"
	"unsafe"
)

// appendBetween appends the part of line from each bit of starts to the next of
// ends, and returns the start that has no end, if any. Dst must have room, and
// the bits must lie within line: checking that takes as long as the work.
func appendBetween(dst []string, line string, starts, ends uint64) ([]string, uint64) {
	text, words, n := unsafe.Pointer(unsafe.StringData(line)), unsafe.Pointer(unsafe.SliceData(dst)), len(dst)
	for ; ends != 0 && starts != 0; starts, ends, n = starts&(starts-1), ends&(ends-1), n+1 {
		start, end := bits.TrailingZeros64(starts), bits.TrailingZeros64(ends)
		*(*header)(unsafe.Add(words, n*int(unsafe.Sizeof("")))) = header{unsafe.Add(text, start), end - start}
	}
	return dst[:n], starts
}

// A header is how a string is laid out.
type header struct {
	data unsafe.Pointer
	len  int
}
