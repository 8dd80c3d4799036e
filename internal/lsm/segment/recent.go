package segment

import (
	"context"
	"slices"
	"sync"
	"time"
)

// recentBlobs keeps the latest blobs in memory, since a failover of the store may lose them.
type recentBlobs struct {
	mu           sync.Mutex
	blobs        []recentBlob // oldest first
	bytes, limit int
}

type recentBlob struct {
	name    string
	data    []byte
	written time.Time
}

const recentFor = 10 * time.Second

// PutAgain writes recent blobs from memory. It writes none, and reports false, unless it
// has them all.
func (s *Store) PutAgain(ctx context.Context, names []string) (ok bool, _ error) {
	blobs := make([][]byte, len(names))
	for i, name := range names {
		if blobs[i], ok = s.recent.get(name); !ok {
			return false, nil
		}
	}
	for i, name := range names {
		if err := s.config.Remote.Put(ctx, s.config.Job, name, blobs[i]); err != nil {
			return true, err
		}
	}
	return true, nil
}

// Published says that a swap has succeeded, so that blobs from long before it are safe.
func (s *Store) Published() {
	r := &s.recent
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.blobs) > 0 && time.Since(r.blobs[0].written) > recentFor {
		r.dropOldest()
	}
}

func (r *recentBlobs) add(name string, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blobs = append(r.blobs, recentBlob{name, data, time.Now()})
	for r.bytes += len(data); r.bytes > r.limit; {
		r.dropOldest()
	}
}

func (r *recentBlobs) dropOldest() {
	r.bytes -= len(r.blobs[0].data)
	r.blobs[0] = recentBlob{} // Let the data be collected.
	r.blobs = r.blobs[1:]
}

func (r *recentBlobs) get(name string) ([]byte, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, blob := range slices.Backward(r.blobs) {
		if blob.name == name {
			return blob.data, true
		}
	}
	return nil, false
}
