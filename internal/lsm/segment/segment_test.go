package segment_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
)

const chunk = state.MaxBlob

// requireAll reads across each boundary between chunks, and then everything.
func requireAll(t *testing.T, s *segment.Segment, data []byte) {
	t.Helper()
	for at := 0; at <= len(data); at += chunk {
		requirePart(t, s, data, max(at-3, 0), min(at+3, len(data)))
	}
	requirePart(t, s, data, len(data)-1, len(data))
	requirePart(t, s, data, 0, len(data))
}

func TestASegmentReadsBackWarmAndCold(t *testing.T) {
	all := remotes(t)
	all["none"] = nil
	for kind, remote := range all {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, remote, segment.Cache{Folder: t.TempDir(), SmallBytes: 100})
			for _, size := range []int{1, 100, 101, chunk - 1, chunk, chunk + 1, 2 * chunk, 2*chunk + 5} {
				data := noise(size)
				written := r.write(data)
				requireAll(t, written, data)
				written.Release()
				if remote != nil {
					requireAll(t, r.upload(data), data)
					whole, err := r.Download(t.Context(), written.Ref)
					require.NoError(t, err)
					require.True(t, bytes.Equal(data, whole))
				}
			}
			assert.Zero(t, r.warnings())
		})
	}
}

func TestASegmentIsCutOnlyForAStoreOfSmallBlobs(t *testing.T) {
	want := map[string][]string{"blobs": {"run-1-0", "run-1-1"}, "ranges": {"run-1-0"}, "folder": {"run-1-0"}}
	for kind, remote := range remotes(t) {
		s := newRig(t, remote, onDisk(t)).upload(noise(chunk + 1))
		stored, err := remote.List(t.Context(), job)
		require.NoError(t, err)
		assert.ElementsMatch(t, want[kind], stored, kind)
		assert.Equal(t, want[kind], s.Blobs(), kind)
	}
}

// A checkpoint may be copied to another kind of store, or be read through a wrapper.
func TestASegmentCanBeReadFromAnotherKindOfStore(t *testing.T) {
	data := noise(chunk + 10)
	for kind, remote := range remotes(t) {
		t.Run(kind, func(t *testing.T) {
			wrapped := struct{ state.Store }{remote}
			for _, pair := range [][2]state.Store{{remote, wrapped}, {wrapped, remote}} {
				s := newRig(t, pair[1], onDisk(t)).Open(newRig(t, pair[0], onDisk(t)).upload(data).Ref)
				requireAll(t, s, data)
				s.Release()
			}
		})
	}
}

func TestASegmentMayBelongToAnotherJob(t *testing.T) {
	for kind, remote := range remotes(t) {
		t.Run(kind, func(t *testing.T) {
			require.NoError(t, remote.Put(t.Context(), "job/shard-1", "theirs-0", []byte("abc")))
			s := newRig(t, remote, onDisk(t)).Open(segment.Ref{Name: "job/shard-1/theirs", Bytes: 3})
			defer s.Release()
			requireAll(t, s, []byte("abc"))
		})
	}
}

func TestEachChunkIsDownloadedOnceAndOnlyIfNeeded(t *testing.T) {
	for _, remote := range []state.Store{state.Fake(), ranged{state.Fake()}} {
		r, data := newRig(t, remote, onDisk(t)), noise(4*chunk)
		s := r.upload(data)
		var readers sync.WaitGroup
		for i := range 8 {
			readers.Go(func() { assert.NoError(t, s.ReadAt(t.Context(), make([]byte, 10), chunk+i)) })
		}
		readers.Wait()
		assert.EqualValues(t, 1, r.calls.Load())

		require.NoError(t, s.Prefetch(t.Context(), []int{0, 5, chunk, 3 * chunk}))
		assert.EqualValues(t, 3, r.calls.Load())
		assert.True(t, s.IsRemote())

		require.NoError(t, s.Warm(t.Context()))
		assert.False(t, s.IsRemote())
		requireAll(t, s, data)
		assert.EqualValues(t, 4, r.calls.Load())
	}
}

// A silent store answers a Get only when its context ends.
type silent struct{ state.Store }

func (silent) Get(ctx context.Context, _, _ string) ([]byte, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAReaderCanGiveUpOnAnothersDownload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRig(t, silent{state.Fake()}, onDisk(t)).upload(noise(10))
		go func() { assert.ErrorIs(t, s.Warm(t.Context()), context.Canceled) }()
		synctest.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorIs(t, s.ReadAt(ctx, make([]byte, 1), 0), context.Canceled)
	})
}

func TestASegmentIsUnusedAfterItsLastRelease(t *testing.T) {
	for kind, remote := range remotes(t) {
		t.Run(kind, func(t *testing.T) {
			r, data := newRig(t, remote, onDisk(t)), noise(10)
			s := r.write(data)
			s.Retain()
			s.Release()
			requireAll(t, s, data)
			assert.Empty(t, r.takeUnused())
			assert.True(t, r.IsOpen(s.Name))

			files := r.LocalFiles()
			require.Len(t, files, 1)
			s.Release()
			assert.ErrorIs(t, files[0].Close(), os.ErrClosed)
			assert.False(t, r.IsOpen(s.Name))
			assert.Empty(t, r.TakeUnused(func(segment.Ref) bool { return true }))
			assert.Equal(t, []segment.Ref{s.Ref}, r.takeUnused())
			assert.Empty(t, r.takeUnused())
			_, err := r.Download(t.Context(), s.Ref)
			assert.NoError(t, err, "only a swap may delete the blob")
		})
	}
}

func TestASegmentThatIsOpenedAgainIsNotUnused(t *testing.T) {
	r := newRig(t, state.Fake(), onDisk(t))
	s := r.write(noise(10))
	s.Release()
	s = r.Open(s.Ref)
	assert.Empty(t, r.takeUnused())
	s.Release()
	assert.Equal(t, []segment.Ref{s.Ref}, r.takeUnused())
}

func TestDownloadNoticesDamage(t *testing.T) {
	for kind, remote := range remotes(t) {
		r := newRig(t, remote, onDisk(t))
		ref := r.upload([]byte("whole")).Ref
		for name, damaged := range map[string]segment.Ref{
			"changed":  {Name: ref.Name, Bytes: ref.Bytes, Checksum: segment.Checksum([]byte("other"))},
			"short":    {Name: ref.Name, Bytes: ref.Bytes + 1, Checksum: ref.Checksum},
			"enormous": {Name: ref.Name, Bytes: 1 << 50},
			"missing":  {Name: "missing", Bytes: 1},
		} {
			_, err := r.Download(t.Context(), damaged)
			assert.ErrorIs(t, err, state.ErrCorrupt, "%s in %s", name, kind)
		}
	}
}

func TestAMissingBlobIsExplained(t *testing.T) {
	errTakenOver := errors.New("another run has taken over")
	for kind, remote := range remotes(t) {
		s := segment.NewStore(segment.Config{
			Remote: remote, Job: job,
			Retry:   func(_ context.Context, attempt func() error) error { return attempt() },
			Explain: func(context.Context, error) error { return errTakenOver },
		}, segment.Cache{}).Open(segment.Ref{Name: "missing", Bytes: 1})
		assert.ErrorIs(t, s.ReadAt(t.Context(), make([]byte, 1), 0), errTakenOver, kind)
	}
}

func TestOnlyRecentBlobsCanBePutAgain(t *testing.T) { synctest.Test(t, putRecentBlobsAgain) }

func putRecentBlobsAgain(t *testing.T) {
	remote := state.Fake()
	r := newRig(t, remote, segment.Cache{SpareBytes: 25})
	names := segment.Blobs([]segment.Ref{r.upload(noise(9)).Ref, r.upload(noise(10)).Ref, r.upload(noise(11)).Ref})
	require.NoError(t, remote.Swap(t.Context(), job, state.Swap{New: []byte("failover"), Frees: names}))
	putAgain := func(names []string) bool {
		r.Published()
		ok, err := r.PutAgain(t.Context(), names)
		require.NoError(t, err)
		return ok
	}
	assert.False(t, putAgain(names), "the first no longer fits in memory")
	assert.True(t, putAgain(names[1:]))
	blob, err := remote.Get(t.Context(), job, names[2])
	require.NoError(t, err)
	assert.Equal(t, noise(11), blob)

	<-time.After(time.Minute) // The bubble's clock jumps ahead.
	assert.False(t, putAgain(names[2:]))
}
