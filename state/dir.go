package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/weirstream/weir/internal/connector/disk"
)

// Dir returns a store that keeps each job in a folder under path, which it
// creates, readable by its owner alone. Every write is synced to disk, and the
// head is swapped by an atomic rename.
func Dir(path string) Store { return dir(path) }

type dir string

// path returns a path in a job's folder. It escapes the job's name, dots included, so that any name
// is exactly one folder.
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
	return writeFile(folder, name, data)
}

func (d dir) Get(_ context.Context, job, name string) ([]byte, error) {
	if name == SelfBlob {
		return nil, Self(d)
	}
	data, err := os.ReadFile(d.path(job, "blobs", name))
	return data, orNotFound(err)
}

// OpenBlob lets a job read parts of a blob where it lies, with no cache of its own.
func (d dir) OpenBlob(job, name string) (*os.File, error) {
	file, err := os.Open(d.path(job, "blobs", name))
	return file, orNotFound(err)
}

func (d dir) List(_ context.Context, job string) ([]string, error) {
	names, err := listFolder(d.path(job, "blobs"))
	return names, ignoreMissing(err)
}

func (d dir) Jobs(context.Context) (jobs []string, _ error) {
	folders, err := listFolder(string(d))
	for _, folder := range folders {
		job, _ := url.QueryUnescape(folder)
		if head, err := os.Stat(d.path(job, "head")); job != "" && err == nil && head.IsDir() {
			jobs = append(jobs, job)
		}
	}
	return jobs, ignoreMissing(err)
}

func listFolder(folder string) (names []string, _ error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") { // Hidden files may be left by a file browser.
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func writeFile(folder, name string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close(), disk.SyncFolder(folder))
}

func removeAll(folder string, names []string) error {
	for _, name := range names {
		if err := ignoreMissing(os.Remove(filepath.Join(folder, name))); err != nil {
			return err
		}
	}
	return nil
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
