// Package s3store keeps checkpoints in Amazon S3, or on another server that has
// its API and honours conditional writes.
//
// Under the store's prefix, a job has the object heads/JOB, and an object
// blobs/JOB/NAME for each blob. A swap is one conditional write of the head.
package s3store

import (
	"context"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/state"
)

type store struct {
	bucket *bucket
	known  knowledge

	probing *semaphore.Weighted    // held during a probe
	server  atomic.Pointer[traits] // nil until a probe has passed
}

const heads = "heads/"

func headKey(job string) string { return heads + escape(job) }

func blobKey(job, name string) string { return "blobs/" + escape(job) + "/" + name }

// escape percent-encodes a job's name, dots included, with = in place of %. That leaves nothing that
// a server or a proxy would decode, or take for a path.
func escape(job string) string { return escaper.Replace(url.QueryEscape(job)) }

var escaper = strings.NewReplacer("%", "=", "+", "=20", ".", "=2E")

func (s *store) Put(ctx context.Context, job, name string, data []byte) error {
	err := s.bucket.put(ctx, blobKey(job, name), data)
	if err == nil {
		s.known.addBlob(job, name)
	}
	return err
}

func (s *store) Get(ctx context.Context, job, name string) ([]byte, error) {
	if name == state.SelfBlob {
		return nil, state.Self(s)
	}
	data, _, err := s.bucket.get(ctx, blobKey(job, name))
	return data, err
}

func (s *store) GetRange(ctx context.Context, job, name string, offset int64, into []byte) error {
	return s.bucket.getRange(ctx, blobKey(job, name), offset, into)
}

func (s *store) List(ctx context.Context, job string) ([]string, error) {
	return s.bucket.list(ctx, blobKey(job, ""))
}

func (s *store) Head(ctx context.Context, job string) ([]byte, error) {
	head, _, err := s.readHead(ctx, job)
	return head, err
}

func (s *store) Jobs(ctx context.Context) (jobs []string, _ error) {
	names, err := s.bucket.list(ctx, heads)
	for _, name := range names {
		if job, _ := url.QueryUnescape(strings.ReplaceAll(name, "=", "%")); escape(job) == name {
			jobs = append(jobs, job)
		}
	}
	return jobs, err
}
