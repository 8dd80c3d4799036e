//go:build !linux

package erased

func preferHugePages([]byte) {}
