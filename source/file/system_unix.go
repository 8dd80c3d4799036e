//go:build unix

package file

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"syscall"
)

// nonBlocking keeps a file that has just become a named pipe from holding up its opener.
const nonBlocking = syscall.O_NONBLOCK

// identify returns a number that stays with a file when it is renamed, and is never
// zero. It leaves the device out, since a restart can change that.
func identify(info os.FileInfo, birthTime int64) uint32 {
	key := binary.LittleEndian.AppendUint64(nil, inode(info))
	return max(crc32.ChecksumIEEE(binary.LittleEndian.AppendUint64(key, uint64(birthTime))), 1)
}

func inode(info os.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// maxOpenFiles leaves three quarters of the process's file descriptors for other uses.
func maxOpenFiles() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur/4, 10_000))
}
