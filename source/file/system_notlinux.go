//go:build !linux

package file

import "os"

func born(string, uint64) int64 { return 0 }

func firstData(*os.File) int64 { return 0 }

func hasWriter(*os.File) bool { return false }
