package lsm

import (
	"context"
	"slices"

	"github.com/weirstream/weir/internal/lsm/segment"
)

// A small file stays in memory until the commit, which stores those of all trees as one segment.
// Some stores charge for each write, and the file may be merged away before then.

// packBytes is the size from which files are stored without waiting for others.
func (t *Tree) packBytes() int { return min(t.config.FileBytes, 4<<20) }

// Flush stores the files of some trees that are only in memory. The trees share a segment store.
// Nothing may change the trees meanwhile.
func Flush(ctx context.Context, trees ...*Tree) error {
	var files layer
	for _, t := range trees {
		t.mu.Lock()
		files = append(files, t.unstored()...)
		t.mu.Unlock()
	}
	if len(files) == 0 {
		return nil
	}
	return pack(ctx, trees[0].config.Segments, files)
}

// unstored needs the lock.
func (t *Tree) unstored() (files layer) {
	for f := range t.view.files {
		if segment, _ := f.Place(); segment.Unstored() != nil {
			files = append(files, f)
		}
	}
	return files
}

// pack moves files from memory to one new segment.
func pack(ctx context.Context, store *segment.Store, files layer) error {
	parts := make([][]byte, len(files))
	for i, f := range files {
		segment, _ := f.Place()
		parts[i] = segment.Unstored()
	}
	data := parts[0]
	if len(parts) > 1 {
		data = slices.Concat(parts...)
	}
	packed, err := store.Write(ctx, data)
	if err != nil {
		return err
	}
	defer packed.Release()
	offset := 0
	for _, f := range files {
		packed.Retain()
		f.Move(packed, offset)
		offset += f.Bytes
	}
	return nil
}

// Contents describes a tree that has been flushed.
func (t *Tree) Contents() Contents {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := Contents{Horizon: t.view.horizon}
	for _, layer := range t.view.layers {
		files := make([]StoredFile, len(layer))
		for i, f := range layer {
			segment, offset := f.Place()
			files[i] = StoredFile{segment.Ref, offset, f.Summary}
		}
		c.Layers = append(c.Layers, files)
	}
	return c
}
