package erased

import "golang.org/x/sys/unix"

// preferHugePages spares a large table most of its page faults and TLB misses,
// on systems that give huge pages only when asked.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
