//go:build !amd64 || purego

package lines

// plainPrefix returns a length of s that is known to be plain. Without vectors,
// finding one takes longer than the checks that it saves.
func plainPrefix(string) int { return 0 }
