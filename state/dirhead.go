package state

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/connector/disk"
	"github.com/weirstream/weir/internal/retry"
)

// The folder "head" holds a job's head in a file with a random name, and an
// empty marker, "current-" and that name. Renaming the marker is the swap, and
// only one process can rename it from a given name. No lock is held, so a
// process that is frozen holds no other up.
const marker = "current-"

// A headFile is the head as one listing of its folder showed it.
type headFile struct {
	name   string
	data   []byte
	listed []string // the files beside the marker
}

func (d dir) Head(_ context.Context, job string) ([]byte, error) {
	head, err := d.readHead(job)
	return head.data, err
}

func (d dir) readHead(job string) (head headFile, err error) {
	const tries = 100 // Another process may swap between the listing and the reading.
	folder := d.path(job, "head")
	var current []string
	for range tries {
		if head.listed, err = listFolder(folder); err != nil {
			return headFile{}, orNotFound(err)
		}
		current = nil
		head.listed = slices.DeleteFunc(head.listed, func(name string) bool {
			name, isMarker := strings.CutPrefix(name, marker)
			if isMarker {
				current = append(current, name)
			}
			return isMarker
		})
		if len(current) == 1 {
			head.name = current[0]
			if head.data, err = os.ReadFile(filepath.Join(folder, head.name)); !errors.Is(err, fs.ErrNotExist) {
				return head, err
			}
		}
	}
	problem := "a file is missing"
	if len(current) > 1 {
		problem = "it has several heads, as when one checkpoint is copied over another"
	}
	return headFile{}, retry.Permanent(fmt.Errorf("%w: %s: %s; replace the job's whole folder with a backup", ErrCorrupt, folder, problem))
}

func (d dir) Swap(_ context.Context, job string, swap Swap) error {
	head, err := d.readHead(job)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if !bytes.Equal(head.data, swap.Old) {
		return ErrConflict
	}
	for _, name := range swap.Needs {
		if _, err := os.Stat(d.path(job, "blobs", name)); err != nil {
			return orNotFound(err)
		}
	}
	if head.data == nil {
		err = d.createHead(job, swap.New)
	} else {
		err = d.replaceHead(job, head, swap.New)
	}
	if err != nil {
		return err
	}
	return removeAll(d.path(job, "blobs"), swap.Frees)
}

// createHead renames a whole folder into place, which fails if there is one.
func (d dir) createHead(job string, data []byte) error {
	name := rand.Text()
	temp := d.path(job, "."+name)
	defer os.RemoveAll(temp)
	if err := disk.MakeFolder(temp, 0o700); err != nil {
		return err
	}
	if err := errors.Join(writeFile(temp, name, data), writeFile(temp, marker+name, nil)); err != nil {
		return err
	}
	if err := os.Rename(temp, d.path(job, "head")); errors.Is(err, fs.ErrExist) {
		return ErrConflict
	} else if err != nil {
		return err
	}
	return disk.SyncFolder(d.path(job))
}

// replaceHead writes a new head and renames the marker. It also removes every file that was listed
// with the old head, since a swap that wrote one of them can no longer succeed.
func (d dir) replaceHead(job string, old headFile, data []byte) error {
	folder := d.path(job, "head")
	name := rand.Text()
	if err := writeFile(folder, name, data); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(folder, marker+old.name), filepath.Join(folder, marker+name)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s has changed", ErrConflict, folder)
	} else if err != nil {
		return err
	}
	if err := disk.SyncFolder(folder); err != nil {
		return err
	}
	return removeAll(folder, old.listed)
}
