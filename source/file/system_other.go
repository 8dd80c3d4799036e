//go:build !unix

package file

import "os"

const nonBlocking = 0

func identify(os.FileInfo, int64) uint32 { return 0 }

// maxOpenFiles is zero, because on Windows an open file cannot be rotated.
func maxOpenFiles() int { return 0 }
