//go:build !linux

package file

import "os"

func birthTime(string, os.FileInfo) int64 { return 0 }

func birthTimeOfOpen(*os.File, os.FileInfo) int64 { return 0 }

func firstData(*os.File) int64 { return 0 }

func hasWriter(*os.File) bool { return false }
