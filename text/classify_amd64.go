//go:build !purego

package text

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 //nolint:unused // read by classify

// classify is classifyPortable in AVX2, where the processor has that.
//
//go:noescape
func classify(s string) (spaces, leads uint64)
