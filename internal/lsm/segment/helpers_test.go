package segment_test

import (
	"bytes"
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/state"
)

const job = "job"

// A ranged store can read a part of a blob.
type ranged struct{ state.Store }

func (s ranged) GetRange(ctx context.Context, job, name string, offset int64, into []byte) error {
	data, err := s.Get(ctx, job, name)
	if err == nil && copy(into, data[min(int(offset), len(data)):]) < len(into) {
		return state.ErrCorrupt
	}
	return err
}

// remotes returns one store of each kind that segments treat differently.
func remotes(t *testing.T) map[string]state.Store {
	return map[string]state.Store{"blobs": state.Fake(), "ranges": ranged{state.Fake()}, "folder": state.Dir(t.TempDir())}
}

// A rig is a segment store that keeps its log, and counts its calls to the remote one.
type rig struct {
	*segment.Store
	t     *testing.T
	log   bytes.Buffer
	calls atomic.Int64
}

func newRig(t *testing.T, remote state.Store, cache segment.Cache) *rig {
	r := &rig{t: t}
	r.Store = segment.NewStore(segment.Config{
		Remote: remote, Job: job, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Retry:   func(_ context.Context, attempt func() error) error { r.calls.Add(1); return attempt() },
		Explain: func(_ context.Context, err error) error { return err },
	}, cache)
	r.SetPrefix("run")
	return r
}

func onDisk(t *testing.T) segment.Cache { return segment.Cache{Folder: t.TempDir()} }

// unwritable returns a cache whose folder not even root can make, since its parent is a file.
func unwritable(t *testing.T) segment.Cache {
	parent := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(parent, nil, 0o600))
	return segment.Cache{Folder: filepath.Join(parent, "cache")}
}

func (r *rig) warnings() int { return strings.Count(r.log.String(), "level=WARN") }

func (r *rig) write(data []byte) *segment.Segment {
	s, err := r.Write(r.t.Context(), data)
	require.NoError(r.t, err)
	return s
}

// upload returns a segment that has not been cached.
func (r *rig) upload(data []byte) *segment.Segment {
	ref, err := r.Upload(r.t.Context(), data)
	require.NoError(r.t, err)
	r.calls.Store(0)
	s := r.Open(ref)
	r.t.Cleanup(s.Release)
	return s
}

func (r *rig) takeUnused() []segment.Ref {
	return r.TakeUnused(func(segment.Ref) bool { return false })
}

// noise returns bytes that are seeded by their number.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data)
	return data
}

func requirePart(t *testing.T, s *segment.Segment, data []byte, from, until int) {
	t.Helper()
	got := make([]byte, until-from)
	require.NoError(t, s.ReadAt(t.Context(), got, from))
	require.True(t, bytes.Equal(data[from:until], got), "bytes %d to %d of %d are wrong", from, until, len(data))
}
