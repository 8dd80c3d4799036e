package lsm

import "context"

// Settle returns once no merge is running or due.
func (t *Tree) Settle(ctx context.Context) error {
	for {
		t.running.Wait()
		if err := t.Tidy(ctx); err != nil || t.Merges() == 0 {
			return err
		}
	}
}

// Merges returns how many merges have begun and are not in place yet.
func (t *Tree) Merges() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.merges)
}

// Layers returns how many layers the tree has.
func (t *Tree) Layers() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.view.layers)
}

// Memory returns the bytes that are allocated for the files that have not been stored.
func (t *Tree) Memory() (bytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.unstored() {
		segment, _ := f.Place()
		bytes += cap(segment.Unstored())
	}
	return bytes
}

// Blobs returns the names of the blobs that the view reads, some of them more than once.
func (v *View) Blobs() (names []string) {
	for f := range v.files {
		if segment, _ := f.Place(); segment.Unstored() == nil {
			names = append(names, segment.Blobs()...)
		}
	}
	return names
}

// MostLayers is the number above which writers wait for merges.
const MostLayers = mostLayers
