// Package disk writes files so that they survive a power cut.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Replace makes path a file with what write writes, in one atomic step. The
// draft has a fixed hidden name, so callers must take turns for one path, and a
// crash leaves nothing that the next try does not reuse.
func Replace(path string, perm fs.FileMode, write func(io.Writer) error) error {
	folder := filepath.Dir(path)
	draft := filepath.Join(folder, "."+filepath.Base(path)+".draft")
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return SyncFolder(folder)
}

// MakeFolder is os.MkdirAll, but syncs the parent of each folder that it makes.
func MakeFolder(path string, perm fs.FileMode) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := MakeFolder(parent, perm); err != nil {
		return err
	}
	if err := os.MkdirAll(path, perm); err != nil {
		return err
	}
	return SyncFolder(parent)
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
