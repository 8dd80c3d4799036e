//go:build !unix

package file

import "os"

const neverWait = 0

func identify(os.FileInfo, int64) uint32 { return 0 }

// mostHeld is none, because on Windows an open file cannot be rotated.
func mostHeld() int { return 0 }
