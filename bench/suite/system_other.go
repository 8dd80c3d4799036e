//go:build !linux

package main

import (
	"errors"
	"os"
)

// Only Linux pins contestants to their cores, reports their memory and disk traffic, and evicts their files.

func pinTo(int) []string                   { return nil }
func shrink()                              {}
func peakMiB(*os.ProcessState) float64     { return 0 }
func diskTraffic(*os.ProcessState) traffic { return traffic{} }
func dropPages(*os.File) error             { return errors.ErrUnsupported }
func flushDisks()                          {}
