//go:build !amd64 || purego

package table

func packStrings(codes []code, hashes []uint64, keys Keys, _ []uint32) (anyLong bool) {
	return packStringsPortable(codes, hashes, keys)
}

func matchHomes(ids []ID, misses []int32, hashes []uint64, codes []code, slots []uint32, entries Keys) int {
	return matchHomesPortable(ids, misses, hashes, codes, slots, entries)
}
