//go:build !purego

package table

// packStrings is packStringsPortable in assembly. It also prefetches each
// string's home slot.
//
//go:noescape
func packStrings(codes []code, hashes []uint64, keys Keys, slots []uint32) (anyLong bool)

// matchHomes is matchHomesPortable in assembly.
//
//go:noescape
func matchHomes(ids []ID, misses []int32, hashes []uint64, codes []code, slots []uint32, entries Keys) int

// packMasks has, for each length, the bits that a string fills and its tag.
var packMasks = func() (masks [maxInline + 1][4]uint64) { //nolint:unused // read by packStrings
	for n := range masks {
		masks[n] = [4]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1, uint64(n+1) << tagShift}
	}
	return masks
}()
