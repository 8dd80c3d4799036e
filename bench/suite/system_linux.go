package main

import (
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// pinTo returns the start of a command that runs on the first n of our cores.
func pinTo(n int) []string {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return nil
	}
	var cores []string
	for core := 0; len(cores) < min(n, allowed.Count()); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, strconv.Itoa(core))
		}
	}
	return []string{"taskset", "--cpu-list", strings.Join(cores, ",")}
}

// shrink frees this process's memory and resets its peak, which Linux would
// otherwise pass on to a child as the child's own.
func shrink() {
	runtime.GC() // It takes two collections to empty a sync.Pool.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		log.Printf("peak memory may be overstated: %v", err)
	}
}

func peakMiB(process *os.ProcessState) float64 {
	return float64(process.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// diskTraffic gives the final read_bytes and write_bytes of /proc/PID/io, which Linux hands to the
// parent in units of 512 bytes.
func diskTraffic(process *os.ProcessState) traffic {
	usage := process.SysUsage().(*syscall.Rusage)
	return traffic{ReadMiB: float64(usage.Inblock) / 2048, WrittenMiB: float64(usage.Oublock) / 2048}
}

// dropPages takes a file's clean pages out of the page cache, and starts writing the others.
func dropPages(file *os.File) error { return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }

// flushDisks keeps the writing of an input out of the first contestant's time.
func flushDisks() { unix.Sync() }
