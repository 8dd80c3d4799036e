//go:build !amd64 || purego

package table

func packStrings(codes []code, keys Keys[string]) (anyLong bool) {
	return packStringsPortable(codes, keys)
}
