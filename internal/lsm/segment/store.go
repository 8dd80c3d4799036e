package segment

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/state"
)

// Config says where a [Store] keeps its segments.
type Config struct {
	// Remote holds the blobs, under the name Job. It is nil if there is no checkpoint.
	Remote state.Store
	Job    string
	// Retry repeats a call to Remote until it succeeds.
	Retry func(ctx context.Context, attempt func() error) error
	// Explain is given the error for a blob that is missing, and returns a truer one if
	// there is one.
	Explain func(context.Context, error) error
	Log     *slog.Logger
}

// A Store writes and opens the segments of one checkpoint. It is safe for concurrent use.
type Store struct {
	config     Config
	disk       disk
	transfers  *semaphore.Weighted
	recent     recentBlobs
	chunks     chunkCache
	smallBytes int

	mu      sync.Mutex
	prefix  string
	written int
	open    map[string]*Segment
	unused  []Ref
}

// transfers is how many blobs, or parts of them, are read or written at once.
const transfers = 16

// A Cache says what a store keeps nearer than the remote one.
type Cache struct {
	// Folder is on the local disk. If it is empty, the disk is not used.
	Folder string
	// SmallBytes is the size up to which a segment is cached in memory, so that a job with little
	// state never touches the disk.
	SmallBytes int
	// SpareBytes is the memory for the latest blobs, and as much again if the disk fails.
	SpareBytes int
}

// NewStore returns an empty store.
func NewStore(config Config, cache Cache) *Store {
	s := &Store{config: config, disk: disk{log: config.Log}, transfers: semaphore.NewWeighted(transfers), open: map[string]*Segment{}}
	s.SetCache(cache)
	return s
}

// SetCache must come before any segment is written or opened.
func (s *Store) SetCache(cache Cache) {
	s.disk.folder, s.smallBytes = cache.Folder, cache.SmallBytes
	s.recent.limit, s.chunks.limit = cache.SpareBytes, cache.SpareBytes
}

// SetPrefix starts the names of new segments with a text that no other writer uses.
func (s *Store) SetPrefix(prefix string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prefix = prefix
}

func (s *Store) newRef(data []byte) Ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written++
	ref := Ref{Name: fmt.Sprintf("%s-%d", s.prefix, s.written), Bytes: len(data), Checksum: Checksum(data)}
	ref.Whole = len(data) > state.MaxBlob && takesLargeBlobs(s.config.Remote)
	return ref
}

// Write stores data, which must not change afterwards, as a new segment. The caller must
// release it.
func (s *Store) Write(ctx context.Context, data []byte) (*Segment, error) {
	ref, err := s.Upload(ctx, data)
	if err != nil {
		return nil, err
	}
	segment := s.Open(ref)
	if err := segment.keep(data); err != nil {
		segment.Release()
		return nil, err
	}
	return segment, nil
}

// Open returns a segment, without any I/O. The caller must release it.
func (s *Store) Open(ref Ref) *Segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[ref.Name] == nil {
		s.open[ref.Name] = newSegment(s, ref)
	}
	s.open[ref.Name].users++
	return s.open[ref.Name]
}

// IsOpen reports whether anything may still read a segment.
func (s *Store) IsOpen(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[name] != nil
}

// TakeUnused returns the segments that have been released by all their users. It leaves
// for a later call those that keep accepts.
func (s *Store) TakeUnused(keep func(Ref) bool) (taken []Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unused = slices.DeleteFunc(s.unused, func(ref Ref) bool {
		if keep(ref) {
			return false
		}
		if s.open[ref.Name] == nil { // Otherwise it was opened again, and will come back.
			taken = append(taken, ref)
		}
		return true
	})
	return taken
}
