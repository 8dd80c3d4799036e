package segment

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// A Segment reads one segment from the nearest place that has it. It is safe for
// concurrent use.
type Segment struct {
	Ref

	store *Store // nil for one that is only in memory
	users int    // belongs to the store's lock
	// data is all of a small segment, once that has been read.
	data atomic.Pointer[[]byte]
	// inFolder says that file is the store's own, and not a cache.
	inFolder   bool
	file       atomic.Pointer[os.File]
	opening    sync.Mutex
	chunks     []chunk
	chunkBytes int
	cached     atomic.Int64 // how many chunks the file has
}

type chunk struct {
	// fetching is a lock that a reader can give up on, since its holder may wait out an outage.
	fetching *semaphore.Weighted
	cached   atomic.Bool
}

func newSegment(store *Store, ref Ref) *Segment {
	_, inFolder := store.config.Remote.(folderStore)
	chunks := make([]chunk, store.chunksOf(ref))
	for i := range chunks {
		chunks[i].fetching = semaphore.NewWeighted(1)
	}
	return &Segment{Ref: ref, store: store, inFolder: inFolder && ref.Bytes <= ref.blobBytes(), chunks: chunks, chunkBytes: store.chunkBytes(ref)}
}

// InMemory returns a segment that is not stored, and so has no name.
func InMemory(data []byte) *Segment {
	s := &Segment{Ref: Ref{Bytes: len(data)}}
	s.data.Store(&data)
	return s
}

// Unstored returns the bytes of a segment from [InMemory], or else nil.
func (s *Segment) Unstored() []byte {
	if s.store != nil {
		return nil
	}
	return *s.data.Load()
}

// Retain adds a user, who must release the segment.
func (s *Segment) Retain() {
	if s.store != nil {
		s.store.Open(s.Ref)
	}
}

// Release removes a user. After the last, the local copy is dropped and
// [Store.TakeUnused] gives the segment.
func (s *Segment) Release() {
	if s.store == nil || !s.store.release(s) {
		return
	}
	switch file := s.file.Load(); {
	case file == nil:
	case s.inFolder:
		_ = file.Close()
	default:
		discard(file)
	}
}

func (s *Store) release(segment *Segment) (last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	segment.users--
	if segment.users > 0 {
		return false
	}
	delete(s.open, segment.Name)
	if s.config.Remote != nil {
		s.unused = append(s.unused, segment.Ref)
	}
	return true
}

// isSmall reports whether the segment is cached in memory when it is downloaded.
func (s *Segment) isSmall() bool { return s.Bytes <= s.store.smallBytes && len(s.chunks) == 1 }

// keep caches a segment that has just been written.
func (s *Segment) keep(data []byte) error {
	switch {
	case len(data) <= s.store.smallBytes:
		s.data.Store(&data)
	case !s.inFolder:
		if err := s.cache(0, data); err != nil && s.store.config.Remote == nil {
			return s.store.disk.lost(err)
		}
	}
	return nil
}

// cache writes whole chunks to the local file, from the given one on.
func (s *Segment) cache(first int, data []byte) error {
	file, err := s.openFile(s.store.disk.create)
	if err == nil {
		_, err = file.WriteAt(data, int64(first*s.chunkBytes))
	}
	s.store.disk.failing.Store(err != nil)
	if err != nil {
		if s.store.config.Remote != nil {
			s.store.disk.warn(err)
		}
		return err
	}
	for i := first; (i-first)*s.chunkBytes < len(data); i++ {
		if !s.chunks[i].cached.Swap(true) {
			s.cached.Add(1)
		}
	}
	return nil
}

func (s *Segment) openFile(open func() (*os.File, error)) (*os.File, error) {
	if file := s.file.Load(); file != nil {
		return file, nil
	}
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.file.Load() == nil {
		file, err := open()
		if err != nil {
			return nil, err
		}
		s.file.Store(file)
	}
	return s.file.Load(), nil
}

// ReadAt fills into from an offset on, which must lie within the segment. The caller checks
// what it gets, and calls [Segment.Reread] if that is wrong.
func (s *Segment) ReadAt(ctx context.Context, into []byte, offset int) error {
	switch data := s.data.Load(); {
	case data != nil:
		copy(into, (*data)[offset:])
		return nil
	case s.isSmall():
		if _, err := s.fetch(ctx, 0); err != nil {
			return err
		}
		return s.ReadAt(ctx, into, offset)
	case s.inFolder:
		return s.readBlob(ctx, into, offset)
	}
	for len(into) > 0 {
		n := min(len(into), s.chunkBytes-offset%s.chunkBytes)
		if err := s.readChunk(ctx, into[:n], offset); err != nil {
			return err
		}
		into, offset = into[n:], offset+n
	}
	return nil
}

func (s *Segment) readBlob(ctx context.Context, into []byte, offset int) error {
	file, err := s.openFile(func() (*os.File, error) { return s.store.openBlob(ctx, s.Ref) })
	if err == nil {
		_, err = file.ReadAt(into, int64(offset))
	}
	if errors.Is(err, io.EOF) {
		return Corruptf("blob %s has fewer than its %d bytes", s.blob(0), s.Bytes)
	}
	return err
}

// readChunk reads from within one chunk.
func (s *Segment) readChunk(ctx context.Context, into []byte, offset int) error {
	if i := offset / s.chunkBytes; !s.chunks[i].cached.Load() {
		data, err := s.fetch(ctx, i)
		if err != nil {
			return err
		}
		if data != nil {
			copy(into, data[offset%s.chunkBytes:])
			return nil
		}
	}
	if _, err := s.file.Load().ReadAt(into, int64(offset)); err != nil {
		return s.Reread(ctx, into, offset, err)
	}
	return nil
}

// fetch downloads a chunk, caches it and returns it. It returns nil if the chunk is
// already cached.
func (s *Segment) fetch(ctx context.Context, i int) ([]byte, error) {
	c := &s.chunks[i]
	if c.fetching.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer c.fetching.Release(1)
	if c.cached.Load() || s.data.Load() != nil {
		return nil, nil
	}
	if data := s.store.chunks.get(s.Name, i); data != nil {
		return data, nil
	}
	data, err := s.store.download(ctx, s.Ref, i)
	switch {
	case err != nil:
		return nil, err
	case s.isSmall():
		s.data.Store(&data)
	case s.cache(i, data) != nil:
		s.store.chunks.add(cachedChunk{s.Name, i, data})
	}
	return data, nil
}

// Reread is ReadAt for bytes that were found to be wrong. It reads them from the store, and
// mends the cache. If there is no store, the error wraps the cause.
func (s *Segment) Reread(ctx context.Context, into []byte, offset int, cause error) error {
	switch {
	case s.data.Load() != nil || s.inFolder: // There is no copy on the local disk to blame.
		return nil
	case s.store.config.Remote == nil:
		return s.store.disk.lost(cause)
	}
	for len(into) > 0 {
		i := offset / s.chunkBytes
		data, err := s.downloadAgain(ctx, i)
		if err != nil {
			return err
		}
		_ = s.cache(i, data) // If this fails, the next read comes here again.
		right := data[offset%s.chunkBytes:]
		if !bytes.HasPrefix(right, into[:min(len(into), len(right))]) {
			s.store.disk.warn(cause)
		}
		n := copy(into, right)
		into, offset = into[n:], offset+n
	}
	return nil
}

// downloadAgain keeps the chunk in memory for a while, since damage is seldom to one block alone.
func (s *Segment) downloadAgain(ctx context.Context, i int) ([]byte, error) {
	if data := s.store.chunks.get(s.Name, i); data != nil {
		return data, nil
	}
	data, err := s.store.download(ctx, s.Ref, i)
	if err == nil {
		s.store.chunks.add(cachedChunk{s.Name, i, data})
	}
	return data, err
}

// IsRemote reports whether reading may have to wait for downloads that [Segment.Prefetch]
// could make beforehand.
func (s *Segment) IsRemote() bool {
	if s.data.Load() != nil || s.inFolder {
		return false
	}
	return s.isSmall() || int(s.cached.Load()) < len(s.chunks) && s.store.disk.isUsable()
}

// Prefetch downloads, all at once, the chunks that hold some offsets, which are in order.
func (s *Segment) Prefetch(ctx context.Context, offsets []int) error {
	var wanted []int
	for _, offset := range offsets {
		if i := offset / s.chunkBytes; len(wanted) == 0 || wanted[len(wanted)-1] != i {
			wanted = append(wanted, i)
		}
	}
	return inParallel(len(wanted), func(i int) error {
		_, err := s.fetch(ctx, wanted[i])
		return err
	})
}

// Warm downloads the chunks that are not cached, one at a time, while the disk takes them.
func (s *Segment) Warm(ctx context.Context) error {
	for i := 0; i < len(s.chunks) && s.IsRemote(); i++ {
		if _, err := s.fetch(ctx, i); err != nil {
			return err
		}
	}
	return nil
}
