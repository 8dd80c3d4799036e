//go:build !linux

package main

import "os"

// Only Linux pins contestants to their cores and reports their memory.

func pinTo(int) []string               { return nil }
func shrink()                          {}
func peakMiB(*os.ProcessState) float64 { return 0 }
func flushDisks()                      {}
