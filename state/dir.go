package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/weirstream/weir/internal/disk"
)

// Dir returns a store that keeps each job in a folder under path, which it
// creates, readable by its owner alone. Every write is synced to disk, and the
// head is replaced by an atomic rename under a file lock.
func Dir(path string) Store { return dir(path) }

type dir string

const lockPoll = 5 * time.Millisecond

// path escapes the job's name, dots included, so that it is one folder's name.
func (d dir) path(job string, elem ...string) string {
	folder := strings.ReplaceAll(url.QueryEscape(job), ".", "%2E")
	return filepath.Join(string(d), folder, filepath.Join(elem...))
}

// Put needs no rename, since no head refers to a blob until it is whole.
func (d dir) Put(_ context.Context, job, name string, data []byte) error {
	folder := d.path(job, "blobs")
	if err := disk.MakeFolder(folder, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close(), disk.SyncFolder(folder))
}

func (d dir) Get(_ context.Context, job, name string) ([]byte, error) {
	return readFile(d.path(job, "blobs", name))
}

func (d dir) List(_ context.Context, job string) ([]string, error) {
	entries, err := os.ReadDir(d.path(job, "blobs"))
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") { // left by a file browser
			names = append(names, entry.Name())
		}
	}
	return names, ignoreMissing(err)
}

func (d dir) Head(_ context.Context, job string) ([]byte, error) {
	return readFile(d.path(job, "head"))
}

func (d dir) Swap(ctx context.Context, job string, swap Swap) (err error) {
	if err := disk.MakeFolder(d.path(job), 0o700); err != nil {
		return err
	}
	lock := flock.New(d.path(job, "lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Close()) }()

	if err := d.check(job, swap); err != nil {
		return err
	}
	err = disk.Replace(d.path(job, "head"), 0o600, func(w io.Writer) error {
		_, err := w.Write(swap.New)
		return err
	})
	for i := 0; i < len(swap.Frees) && err == nil; i++ {
		err = ignoreMissing(os.Remove(d.path(job, "blobs", swap.Frees[i])))
	}
	return err
}

func (d dir) check(job string, swap Swap) error {
	current, err := os.ReadFile(d.path(job, "head"))
	if ignoreMissing(err) != nil {
		return err
	}
	if !bytes.Equal(current, swap.Old) {
		return ErrConflict
	}
	for _, name := range swap.Needs {
		if _, err := os.Stat(d.path(job, "blobs", name)); err != nil {
			return orNotFound(err)
		}
	}
	return nil
}

func readFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return data, orNotFound(err)
}

func orNotFound(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
