//go:build !purego

package lines

import "golang.org/x/sys/cpu"

// plainPrefix returns a length of s that is known to be plain.
func plainPrefix(s string) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return plainPrefixAVX2(s)
}

//go:noescape
func plainPrefixAVX2(s string) int
