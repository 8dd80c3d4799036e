package s3store

import (
	"crypto/sha256"
	"slices"
	"sync"
)

// A version ties a head's bytes to the ETag that the server gave them. The zero value stands for no
// head.
type version struct {
	sum  [sha256.Size]byte
	etag string
}

func newVersion(head []byte, etag string) version { return version{sha256.Sum256(head), etag} }

// holds reports whether this is a version of head, which is nil for none.
func (v version) holds(head []byte) bool {
	if head == nil {
		return v == version{}
	}
	return v.sum == sha256.Sum256(head)
}

// These bound what a store remembers. Forgetting costs only a request.
const (
	mostJobs  = 1024
	mostBlobs = 256
)

// knowledge is what a store has learnt from its own requests, and so need not ask. The zero value is
// ready to use.
type knowledge struct {
	mu   sync.Mutex
	jobs map[string]*jobKnowledge
}

type jobKnowledge struct {
	head version // the last that was read or written, which may be stale
	// blobs are those that this store has put, oldest first, and that no swap has yet named. Only a
	// swap frees blobs, so they exist for as long as nobody else changes the head.
	blobs []string
}

// of returns what is known of a job. The caller holds mu.
func (k *knowledge) of(job string) *jobKnowledge {
	if k.jobs[job] == nil {
		if k.jobs == nil || len(k.jobs) == mostJobs {
			k.jobs = map[string]*jobKnowledge{}
		}
		k.jobs[job] = &jobKnowledge{}
	}
	return k.jobs[job]
}

func (k *knowledge) head(job string) version {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.of(job).head
}

// saw notes a head that was read. If someone else wrote it, they may have freed any blob.
func (k *knowledge) saw(job string, head version) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if known := k.of(job); known.head != head {
		*known = jobKnowledge{head: head}
	}
}

// swapped notes a head that this store wrote, and the blobs that its swap needed or freed.
func (k *knowledge) swapped(job string, head version, named []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	known := k.of(job)
	known.head = head
	known.blobs = slices.DeleteFunc(known.blobs, func(name string) bool { return slices.Contains(named, name) })
}

func (k *knowledge) addBlob(job, name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	known := k.of(job)
	if len(known.blobs) == mostBlobs {
		known.blobs = slices.Delete(known.blobs, 0, 1)
	}
	known.blobs = append(known.blobs, name)
}

// hasBlobs reports whether all the named blobs are known to exist.
func (k *knowledge) hasBlobs(job string, names []string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	known := k.of(job)
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known.blobs, name) })
}
