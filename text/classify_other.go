//go:build !amd64 || purego

package text

func classify(s string) (spaces, leads uint64) { return classifyPortable(s) }
