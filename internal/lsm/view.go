package lsm

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
)

// A View is a tree as it stood at one time. It is safe for concurrent use, and its files stay
// readable until it is released.
type View struct {
	layers  []layer
	horizon int64
	users   atomic.Int64
}

// A layer's files are in order. A key's rows may go on from one to the next.
type layer []*file

// A file counts the views that have it, and holds its segment while any does.
type file struct {
	*sst.File
	views atomic.Int64
	// merge is the one that will replace the file, if any. It belongs to the tree's lock.
	merge *merge
}

func newView(layers []layer, horizon int64) *View {
	v := &View{layers: layers, horizon: horizon}
	v.users.Store(1)
	for f := range v.files {
		f.views.Add(1)
	}
	return v
}

func (v *View) files(yield func(*file) bool) {
	for _, layer := range v.layers {
		for _, f := range layer {
			if !yield(f) {
				return
			}
		}
	}
}

// Retain adds a user, who must release the view too.
func (v *View) Retain() *View {
	v.users.Add(1)
	return v
}

// Release says that the caller has finished with the view.
func (v *View) Release() {
	if v.users.Add(-1) > 0 {
		return
	}
	for f := range v.files {
		if f.views.Add(-1) == 0 {
			f.release()
		}
	}
}

func (f *file) release() {
	segment, _ := f.Place()
	segment.Release()
	f.Close()
}

// Horizon returns the time up to which rows have expired.
func (v *View) Horizon() int64 { return v.horizon }

// A Size is how much some files hold. Rows leaves out tombstones, but counts rows that have been
// replaced or have expired.
type Size struct{ Rows, Bytes int }

// Size returns that of the files that may have rows within a span.
func (v *View) Size(span sst.Span) (size Size) {
	for f := range v.files {
		if f.Overlaps(span) {
			size.Rows += f.Rows - f.Tombstones
			size.Bytes += f.Bytes
		}
	}
	return size
}

// Tags returns the tags that have not expired, in order.
func (v *View) Tags(ctx context.Context) (tags []int64, _ error) {
	var mu sync.Mutex
	err := eachAtOnce(slices.Collect(v.files), func(f *file) error {
		some, err := f.Tags(ctx)
		mu.Lock()
		defer mu.Unlock()
		tags = append(tags, some...)
		return err
	})
	slices.Sort(tags)
	return slices.DeleteFunc(slices.Compact(tags), func(tag int64) bool { return tag != 0 && tag <= v.horizon }), err
}

// eachAtOnce calls f for several files at a time, since each may wait for a download.
func eachAtOnce(files []*file, f func(*file) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, file := range files {
		group.Go(func() error { return f(file) })
	}
	return group.Wait()
}

// AllHashes is those of every key.
var AllHashes = shard.Hashes{Last: math.MaxUint32}

// Scan calls visit with each live row within a span, in order.
func (v *View) Scan(ctx context.Context, span sst.Span, visit func(*sst.Row) error) error {
	m := mergeLayers(ctx, v.layers, span)
	for m.Next() {
		if m.Row.IsLive(v.horizon) {
			if err := visit(&m.Row); err != nil {
				return err
			}
		}
	}
	return m.Err()
}

func mergeLayers(ctx context.Context, layers []layer, span sst.Span) *sst.Merger {
	var sequences []sst.Blocks
	for _, l := range layers {
		if files := l.within(span); len(files) > 0 {
			sequences = append(sequences, sst.Concat(len(files), func(i int) sst.Blocks { return files[i].Blocks(ctx, span) }))
		}
	}
	return sst.Merge(span, sequences)
}

func (l layer) within(span sst.Span) layer {
	from, _ := slices.BinarySearchFunc(l, span.First, func(f *file, p sst.Position) int { return f.Last.Compare(p) })
	until := from
	for until < len(l) && l[until].Overlaps(span) {
		until++
	}
	return l[from:until]
}

func (l layer) bytes() (n int) {
	for _, f := range l {
		n += f.Bytes
	}
	return n
}
