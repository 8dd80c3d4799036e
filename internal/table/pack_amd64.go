//go:build !purego

package table

// packStrings is packStringsPortable in SSE2.
//
//go:noescape
func packStrings(codes []code, keys Keys[string]) (anyLong bool)

// For a string of n bytes, packMasks[n][0] keeps its bytes and packMasks[n][1]
// is its tag.
var packMasks = func() (masks [maxInline + 1][2][16]byte) { //nolint:unused // read by packStrings
	for n := range masks {
		for i := range n {
			masks[n][0][i] = 0xff
		}
		masks[n][1][maxInline] = byte(n + 1)
	}
	return masks
}()
