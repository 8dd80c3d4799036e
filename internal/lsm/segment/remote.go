package segment

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/state"
)

// A folderStore has its blobs in files, which are read where they lie and never cached.
type folderStore interface {
	OpenBlob(job, name string) (*os.File, error)
}

func takesLargeBlobs(store state.Store) bool {
	_, ranged := store.(state.RangeStore)
	_, inFolder := store.(folderStore)
	return ranged || inFolder
}

// Upload is [Store.Write] for a segment that will not be read soon.
func (s *Store) Upload(ctx context.Context, data []byte) (Ref, error) {
	ref := s.newRef(data)
	if s.config.Remote == nil {
		return ref, nil
	}
	blobs := ref.Blobs()
	return ref, inParallel(len(blobs), func(i int) error {
		part := data[i*ref.blobBytes() : min((i+1)*ref.blobBytes(), len(data))]
		if _, inFolder := s.config.Remote.(folderStore); !inFolder { // A folder has no failovers.
			s.recent.add(blobs[i], part)
		}
		return s.transfer(ctx, func() error { return s.config.Remote.Put(ctx, s.config.Job, blobs[i], part) })
	})
}

// inParallel calls f with each number below n, and returns the first error.
func inParallel(n int, f func(i int) error) error {
	if n == 1 {
		return f(0)
	}
	var group errgroup.Group
	group.SetLimit(transfers)
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	return group.Wait()
}

// transfer makes one call to the remote store, until it succeeds.
func (s *Store) transfer(ctx context.Context, call func() error) error {
	if s.transfers.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer s.transfers.Release(1)
	return s.config.Retry(ctx, call)
}

// chunkBytes returns how much of a segment is downloaded at once. That is a blob, unless the
// store can read a part of one.
func (s *Store) chunkBytes(ref Ref) int {
	if _, ranged := s.config.Remote.(state.RangeStore); ranged {
		return state.MaxBlob
	}
	return ref.blobBytes()
}

func (s *Store) chunksOf(ref Ref) int { return (ref.Bytes + s.chunkBytes(ref) - 1) / s.chunkBytes(ref) }

// home returns the job that has a blob, and the blob's name there. A name of the form JOB/NAME is
// in another job, which lets a tool read the segments of all shards as those of one checkpoint.
func (s *Store) home(blob string) (job, name string) {
	if job, name, found := strings.CutLast(blob, "/"); found {
		return job, name
	}
	return s.config.Job, blob
}

// download reads one chunk from the remote store.
func (s *Store) download(ctx context.Context, ref Ref, chunk int) (data []byte, err error) {
	err = s.transfer(ctx, func() error {
		data, err = s.get(ctx, ref, chunk)
		return err
	})
	return data, s.explain(ctx, err)
}

func (s *Store) explain(ctx context.Context, err error) error {
	if errors.Is(err, state.ErrCorrupt) {
		return s.config.Explain(ctx, err)
	}
	return err
}

func (s *Store) get(ctx context.Context, ref Ref, chunk int) ([]byte, error) {
	from := chunk * s.chunkBytes(ref)
	size := min(s.chunkBytes(ref), ref.Bytes-from)
	if ranged, ok := s.config.Remote.(state.RangeStore); ok && ref.Whole {
		job, name := s.home(ref.blob(0))
		data := make([]byte, size)
		return data, blobError(ref.blob(0), ranged.GetRange(ctx, job, name, int64(from), data))
	}
	if blob, ok := s.recent.get(ref.blob(chunk)); ok {
		return blob, nil
	}
	job, name := s.home(ref.blob(chunk))
	blob, err := s.config.Remote.Get(ctx, job, name)
	if err == nil && len(blob) != size {
		return nil, Corruptf("blob %s has %d bytes, not %d", ref.blob(chunk), len(blob), size)
	}
	return blob, blobError(ref.blob(chunk), err)
}

func blobError(name string, err error) error {
	switch {
	case errors.Is(err, state.ErrNotFound):
		return Corruptf("blob %s is missing", name)
	case errors.Is(err, state.ErrCorrupt):
		return Corruptf("blob %s cannot be read: %v", name, err)
	}
	return err
}

// trustedBytes is the most that is allocated for a segment just because a manifest gives that
// size. For a larger segment, the last chunk is read first to show that the size is real.
const trustedBytes = 16 << 20

// Download returns all of a segment from the remote store, having verified its checksum.
func (s *Store) Download(ctx context.Context, ref Ref) ([]byte, error) {
	if ref.Bytes > trustedBytes && s.chunksOf(ref) > 1 {
		if _, err := s.download(ctx, ref, s.chunksOf(ref)-1); err != nil {
			return nil, err
		}
	}
	var data []byte
	allocate := sync.OnceFunc(func() { data = make([]byte, ref.Bytes) })
	err := inParallel(s.chunksOf(ref), func(chunk int) error {
		part, err := s.download(ctx, ref, chunk)
		if err != nil {
			return err
		}
		allocate()
		copy(data[chunk*s.chunkBytes(ref):], part)
		return nil
	})
	if err == nil && Checksum(data) != ref.Checksum {
		err = Corruptf("segment %s fails its checksum", ref.Name)
	}
	return data, err
}

// openBlob opens the file of a segment that is one blob in a folder.
func (s *Store) openBlob(ctx context.Context, ref Ref) (file *os.File, err error) {
	err = s.config.Retry(ctx, func() error {
		file, err = s.config.Remote.(folderStore).OpenBlob(s.home(ref.blob(0)))
		return blobError(ref.blob(0), err)
	})
	return file, s.explain(ctx, err)
}
