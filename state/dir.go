package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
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
	if err := makeFolder(folder); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(folder, name), data); err != nil {
		return err
	}
	return syncFolder(folder)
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

func (d dir) Delete(_ context.Context, job, name string) error {
	return ignoreMissing(os.Remove(d.path(job, "blobs", name)))
}

func (d dir) Head(_ context.Context, job string) ([]byte, error) {
	return readFile(d.path(job, "head"))
}

func (d dir) Swap(ctx context.Context, job string, old, next []byte) (err error) {
	if err := makeFolder(d.path(job)); err != nil {
		return err
	}
	lock := flock.New(d.path(job, "lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Close()) }()

	head, draft := d.path(job, "head"), d.path(job, "head.next")
	current, err := os.ReadFile(head)
	if ignoreMissing(err) != nil {
		return err
	}
	if !bytes.Equal(current, old) {
		return ErrConflict
	}
	if err := writeFile(draft, next); err != nil {
		return err
	}
	if err := os.Rename(draft, head); err != nil {
		return err
	}
	return syncFolder(d.path(job))
}

func readFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", path, ErrNotFound)
	}
	return data, err
}

func writeFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// makeFolder is os.MkdirAll, but syncs the parent of each folder it makes.
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
