package segment

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
)

// ErrDisk is wrapped by the error for state that the local disk cannot keep, in a job that
// has no other copy of it.
var ErrDisk = errors.New("state that does not fit in memory cannot be kept on the local disk")

var errNoFolder = errors.New("there is no folder for it")

// DefaultFolder returns the folder for temporary files, but prefers /var/tmp to /tmp,
// which many systems keep in memory.
func DefaultFolder() string {
	if info, err := os.Stat("/var/tmp"); os.TempDir() == "/tmp" && err == nil && info.IsDir() && os.Getenv("TMPDIR") == "" {
		return "/var/tmp"
	}
	return os.TempDir()
}

// A disk makes the local files. They have no names, so no other process can open one, and the
// system frees them however this one ends.
type disk struct {
	folder string
	log    *slog.Logger
	// failing says that the latest write failed.
	failing atomic.Bool
	warned  atomic.Bool
}

func (d *disk) create() (*os.File, error) {
	if d.folder == "" {
		return nil, errNoFolder
	}
	if err := os.MkdirAll(d.folder, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(d.folder, "weir-state-")
	if err == nil {
		_ = os.Remove(file.Name()) // Windows refuses, and so discard tries again.
	}
	return file, err
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// isUsable reports whether it is worth downloading ahead of need.
func (d *disk) isUsable() bool { return d.folder != "" && !d.failing.Load() }

// warn logs the first trouble with a cache.
func (d *disk) warn(err error) {
	if !errors.Is(err, errNoFolder) && !d.warned.Swap(true) {
		d.log.Warn("the local cache of state is failing, so state is read from the checkpoint, which is slower; "+
			"make room there, or choose another folder with Config.StateDir", "folder", d.folder, "error", err)
	}
}

func (d *disk) lost(cause error) error {
	return fmt.Errorf("%w: %w; make room in %s, choose another folder with Config.StateDir, or raise Config.StateLimit", ErrDisk, cause, d.folder)
}
