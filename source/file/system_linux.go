package file

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// birthTime returns when a file was made, or zero. It tells a new file from a deleted one
// whose inode it was given.
func birthTime(path string, info os.FileInfo) int64 {
	return birthTimeAt(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, info)
}

func birthTimeOfOpen(f *os.File, info os.FileInfo) int64 {
	return birthTimeAt(int(f.Fd()), "", unix.AT_EMPTY_PATH, info)
}

func birthTimeAt(fd int, path string, flags int, info os.FileInfo) int64 {
	var stat unix.Statx_t
	err := unix.Statx(fd, path, flags, unix.STATX_BTIME|unix.STATX_INO, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Ino != inode(info) {
		return 0
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}

// firstData returns an offset before which a file is all a hole.
func firstData(f *os.File) int64 {
	offset, _ := f.Seek(0, unix.SEEK_DATA)
	return offset
}

// hasWriter reports whether some process is known to have a file open for writing, in
// which case the kernel refuses a read lease. Only the file's owner or root may ask, and
// a network file system refuses for reasons of its own.
func hasWriter(f *os.File) bool {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &disk) != nil {
		return false
	}
	switch uint32(disk.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // Closing the file also ends the lease.
	}
	return errors.Is(err, unix.EAGAIN)
}
