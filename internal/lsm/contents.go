// Package lsm keeps an operator's rows in a log-structured merge tree, whose files are the
// segments of the checkpoint. The checkpoint is thus also where state is looked up.
//
// Each batch adds a layer: its changes, sorted, in one or more files. A newer layer's rows
// replace an older one's. Layers of a size are merged in the background.
package lsm

import (
	"fmt"

	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// Contents are what a manifest says of a tree. Their field names are part of the format.
type Contents struct {
	// Layers are oldest first, and each one's files are in the order of their rows.
	Layers [][]StoredFile `cbor:",omitempty"`
	// Horizon is the time up to which rows have expired. See [sst.Row.Expiry].
	Horizon int64 `cbor:",omitempty"`
}

// A StoredFile is a file at an offset in a segment, which it may share with others.
type StoredFile struct {
	Segment segment.Ref `cbor:"1,keyasint"`
	Offset  int         `cbor:"2,keyasint,omitempty"`
	Summary sst.Summary `cbor:"3,keyasint"`
}

// Files yields each file, for the caller to read or change.
func (c *Contents) Files(yield func(*StoredFile) bool) {
	for _, layer := range c.Layers {
		for i := range layer {
			if !yield(&layer[i]) {
				return
			}
		}
	}
}

// Bytes returns the size of the files.
func (c *Contents) Bytes() (n int) {
	for f := range c.Files {
		n += f.Summary.Bytes
	}
	return n
}

// Expire moves the horizon on, and drops the files that this leaves with no use.
func (c *Contents) Expire(horizon int64) {
	c.Horizon = max(c.Horizon, horizon)
	c.Layers = withoutExpired(c.Layers, c.Horizon, func(f StoredFile) *sst.Summary { return &f.Summary })
}

// withoutExpired returns layers without the files that have no live row and hide none. It does
// not change its argument.
func withoutExpired[L ~[]F, F any](layers []L, horizon int64, summary func(F) *sst.Summary) (kept []L) {
	for _, layer := range layers {
		var files L
		for _, f := range layer {
			if !isUseless(summary(f), horizon, len(kept) == 0) {
				files = append(files, f)
			}
		}
		if len(files) > 0 {
			kept = append(kept, files)
		}
	}
	return kept
}

// isUseless reports whether a file can be dropped. A row that has expired by its tag hides only
// others that have too. Any other may hide one that has not, unless it is in the oldest layer.
func isUseless(s *sst.Summary, horizon int64, oldest bool) bool {
	allTagged := s.First.Tag > 0 || s.Last.Tag < 0
	return allTagged && s.Last.Tag <= horizon || oldest && s.Expiry <= horizon
}

// Validate returns an error for contents that no tree could have had.
func (c *Contents) Validate() error {
	for f := range c.Files {
		if err := f.Summary.Validate(); err != nil {
			return fmt.Errorf("a file in segment %q %w", f.Segment.Name, err)
		}
		if f.Offset < 0 || f.Offset > f.Segment.Bytes || f.Summary.Bytes > f.Segment.Bytes-f.Offset {
			return fmt.Errorf("a file lies outside segment %q", f.Segment.Name)
		}
	}
	for _, layer := range c.Layers {
		for i := 1; i < len(layer); i++ {
			if layer[i-1].Summary.Last.Compare(layer[i].Summary.First) > 0 {
				return fmt.Errorf("a file in segment %q is out of order", layer[i].Segment.Name)
			}
		}
	}
	return nil
}
