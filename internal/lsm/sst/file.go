package sst

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/bloom"
	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/lsm/segment"
)

// A File is some sorted rows in a part of a segment. It loads its index and its filter when
// they are first needed, and is safe for concurrent use.
type File struct {
	Summary

	place   atomic.Pointer[place]
	budget  *Budget
	loading *semaphore.Weighted
	charged int // to the budget
	index   atomic.Pointer[index]
	filter  atomic.Pointer[bloom.SplitBlockFilter]
	sorted  atomic.Pointer[File]
}

type place struct {
	segment *segment.Segment
	offset  int
}

// NewFile returns the file at an offset in a segment.
func NewFile(summary Summary, in *segment.Segment, offset int, budget *Budget) *File {
	f := &File{Summary: summary, budget: budget, loading: semaphore.NewWeighted(1)}
	f.Move(in, offset)
	return f
}

// Move says that the file's bytes are now at an offset in another segment.
func (f *File) Move(to *segment.Segment, offset int) { f.place.Store(&place{to, offset}) }

// Place returns where the file is.
func (f *File) Place() (_ *segment.Segment, offset int) {
	p := f.place.Load()
	return p.segment, p.offset
}

// Close gives the memory of what the file has loaded back to the budget.
func (f *File) Close() {
	_ = f.loading.Acquire(context.Background(), 1) // This context never ends.
	defer f.loading.Release(1)
	f.index.Store(nil)
	f.filter.Store(nil)
	f.sorted.Store(nil)
	f.budget.used.Add(-int64(f.charged))
	f.charged = 0
}

// read returns the bytes from one offset up to another, in a buffer that it grows if need be.
func (f *File) read(ctx context.Context, buffer []byte, from, until int) ([]byte, error) {
	p := f.place.Load()
	buffer = slices.Grow(buffer[:0], until-from)[:until-from]
	return buffer, p.segment.ReadAt(ctx, buffer, p.offset+from)
}

var errChecksum = errors.New("a block fails its checksum")

// verify returns a block, which was read from an offset, without its checksum. If that is wrong,
// the cache may be at fault, so it reads the block again from the store.
func (f *File) verify(ctx context.Context, block []byte, offset int) ([]byte, error) {
	if isWhole(block) {
		return block[:len(block)-checksumBytes], nil
	}
	p := f.place.Load()
	if err := p.segment.Reread(ctx, block, p.offset+offset, errChecksum); err != nil {
		return nil, err
	}
	if !isWhole(block) {
		return nil, segment.Corruptf("segment %s fails its checksum at byte %d", p.segment.Name, p.offset+offset)
	}
	return block[:len(block)-checksumBytes], nil
}

func isWhole(block []byte) bool {
	end := len(block) - checksumBytes
	return end > 0 && segment.Checksum(block[:end]) == binary.LittleEndian.Uint32(block[end:])
}

// readBlock is read and verify for one block.
func (f *File) readBlock(ctx context.Context, buffer []byte, from, until int) ([]byte, error) {
	block, err := f.read(ctx, buffer, from, until)
	if err != nil {
		return nil, err
	}
	return f.verify(ctx, block, from)
}

// loadOnce returns what a pointer holds, or else the result of load, which takes some bytes.
// The pointer keeps that if the budget allows.
func loadOnce[T any](ctx context.Context, f *File, p *atomic.Pointer[T], bytes int, load func() (*T, error)) (*T, error) {
	if loaded := p.Load(); loaded != nil {
		return loaded, nil
	}
	if f.loading.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer f.loading.Release(1)
	if loaded := p.Load(); loaded != nil {
		return loaded, nil
	}
	loaded, err := load()
	if err == nil && f.budget.take(bytes) {
		p.Store(loaded)
		f.charged += bytes
	}
	return loaded, err
}

// open returns the sorted form of the file, and its index.
func (f *File) open(ctx context.Context) (*File, *index, error) {
	f, err := f.inOrder(ctx)
	if err != nil {
		return nil, nil, err
	}
	x, err := f.loadIndex(ctx)
	return f, x, err
}

func (f *File) loadIndex(ctx context.Context) (*index, error) {
	if f.isOneBlock() {
		return indexOfOneBlock(&f.Summary), nil
	}
	return loadOnce(ctx, f, &f.index, f.Bytes-f.IndexAt, func() (*index, error) {
		data, err := f.readBlock(ctx, nil, f.IndexAt, f.Bytes)
		if err != nil {
			return nil, err
		}
		if x := decodeIndex(data, &f.Summary); x != nil {
			return x, nil
		}
		return nil, segment.Corruptf("segment %s has an index that cannot be decoded", f.place.Load().segment.Name)
	})
}

// loadFilter returns an empty filter if the file has none.
func (f *File) loadFilter(ctx context.Context) (*bloom.SplitBlockFilter, error) {
	if f.isOneBlock() {
		return new(bloom.SplitBlockFilter), nil
	}
	return loadOnce(ctx, f, &f.filter, f.IndexAt-f.FilterAt, func() (*bloom.SplitBlockFilter, error) {
		room := make(bloom.SplitBlockFilter, (f.IndexAt-f.FilterAt)/bloom.BlockSize+1) // The checksum takes the last block.
		_, err := f.readBlock(ctx, room.Bytes(), f.FilterAt, f.IndexAt)
		return new(room[:len(room)-1]), err
	})
}

// Tags returns the tags that the file has rows for, in order.
func (f *File) Tags(ctx context.Context) (tags []int64, _ error) {
	if f.First.Tag == f.Last.Tag {
		return []int64{f.First.Tag}, nil
	}
	_, x, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range x.sections {
		tags = append(tags, s.tag)
	}
	return tags, nil
}

// readAhead is the most bytes of blocks that are read at once, unless one block has more.
const readAhead = 128 << 10

// Blocks returns the blocks that may have rows within a span.
func (f *File) Blocks(ctx context.Context, span Span) Blocks {
	f, x, err := f.open(ctx)
	if err != nil {
		return func() (int64, []byte, error) { return 0, nil, err }
	}
	r := blockReader{file: f, index: x}
	next, until := x.blocksIn(span)
	return func() (int64, []byte, error) {
		if next == until {
			return 0, nil, nil
		}
		if !r.has(next) {
			end := next + 1
			for end < until && x.offsets[end+1]-x.offsets[next] <= readAhead {
				end++
			}
			if err := r.load(ctx, next, end); err != nil {
				return 0, nil, err
			}
		}
		next++
		rows, err := r.rows(ctx, next-1)
		return x.tagOf(next - 1), rows, err
	}
}

// A blockReader holds some consecutive blocks of a file.
type blockReader struct {
	file        *File
	index       *index
	data        []byte
	from, until int
}

func (r *blockReader) has(block int) bool { return r.from <= block && block < r.until }

func (r *blockReader) load(ctx context.Context, from, until int) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.from, r.until = from, until
	r.data, err = r.file.read(ctx, r.data, int(r.index.offsets[from]), int(r.index.offsets[until]))
	return err
}

// rows returns the rows of a block that the reader has.
func (r *blockReader) rows(ctx context.Context, block int) ([]byte, error) {
	offsets := r.index.offsets
	return r.file.verify(ctx, r.data[offsets[block]-offsets[r.from]:offsets[block+1]-offsets[r.from]], int(offsets[block]))
}
