package text

import (
	"math/bits"
	"unsafe"
)

// appendBetween appends the parts of line that run from each set bit of starts to the next set bit
// of ends. It returns the bit of the start that has no end, if any. The caller must ensure that dst
// has room and that the bits lie within line, since checking would take as long as the work.
func appendBetween(dst []string, line string, starts, ends uint64) ([]string, uint64) {
	at := uintptr(len(dst)) * headerSize
	for ; ends != 0; at += headerSize {
		start := bits.TrailingZeros64(starts | 1<<63) // The extra bit avoids a test for zero.
		*(*header)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), at)) =
			header{unsafe.Add(unsafe.Pointer(unsafe.StringData(line)), start), bits.TrailingZeros64(ends) - start}
		starts &= starts - 1
		ends &= ends - 1
	}
	return dst[:at/headerSize], starts
}

const headerSize = unsafe.Sizeof(header{})

// A header is how a string is laid out.
type header struct {
	data unsafe.Pointer
	len  int
}
