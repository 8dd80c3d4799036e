// Package state says where a job keeps its checkpoint: nowhere ([Memory]), in
// a folder ([Dir]), on a server (packages redisstore, sqlstore, hbasestore,
// zkstore and s3store), or in a [Store] of your own.
package state

import (
	"context"
	"errors"
)

// ErrNotFound is returned for a blob that does not exist.
var ErrNotFound = errors.New("not found")

// ErrConflict is returned by a swap whose expectation did not hold.
var ErrConflict = errors.New("the stored value is not the expected one")

// ErrCorrupt is returned by a store that finds part of a head or a blob missing
// or damaged. It is the same error as stream.ErrCorrupt.
var ErrCorrupt = errors.New("the checkpoint is damaged")

// MaxBlob is the most that a job puts in one blob, unless the store is a [RangeStore].
// It stays just under 1 MiB so that a blob and its header fit a 1 MiB allocation in Redis.
const MaxBlob = 1<<20 - 64

// A Store holds, for each job, a set of blobs and one small record,
// the head, that can be swapped atomically. The checkpoint format is built on
// that alone. Package storetest checks an implementation.
//
// Methods are called concurrently, and repeated after an error. A write is
// durable once it has returned nil. Job names are any non-empty text; blob
// names hold only lower-case letters, digits and hyphens. A store does not
// keep or change the slices it is given, and callers own those it returns.
type Store interface {
	// Put stores a blob, in place of any that has its name.
	Put(ctx context.Context, job, name string, data []byte) error
	// Get returns a blob, or an error that wraps ErrNotFound.
	Get(ctx context.Context, job, name string) ([]byte, error)
	// List returns the names of the job's blobs, in any order.
	List(ctx context.Context, job string) ([]string, error)
	// Head returns the job's head, or an error that wraps ErrNotFound.
	Head(ctx context.Context, job string) ([]byte, error)
	// Swap replaces the head. If it is not swap.Old, the error wraps
	// ErrConflict, and otherwise if a needed blob is missing, ErrNotFound.
	// Neither changes anything. After any other error the swap may or may not
	// have happened.
	Swap(ctx context.Context, job string, swap Swap) error
	// Jobs returns the names of the jobs that have a head, in any order.
	Jobs(ctx context.Context) ([]string, error)
}

// A Swap is one change of a job's head.
//
// Blobs are checked and deleted as part of the swap because a server can lose its latest writes, as
// in a failover. The job may then go back to an earlier head, but never to one whose blobs are
// gone.
type Swap struct {
	// Old is the head that is expected, or nil for none, and New replaces it.
	Old, New []byte
	// Needs names blobs that must exist.
	Needs []string
	// Frees names blobs to delete, if they exist, once the head is replaced.
	// After a crash some may be left.
	Frees []string
}

// A RangeStore is a store that suits large blobs, and can read a part of one. A job
// gives it blobs of tens of megabytes, and so makes far fewer calls. Unlike the other
// optional interfaces, it is not looked for behind a wrapper, which may change the bytes.
type RangeStore interface {
	// GetRange fills into with a blob's bytes from an offset on. The error wraps
	// ErrNotFound if there is no such blob, and ErrCorrupt if it is too short.
	GetRange(ctx context.Context, job, name string, offset int64, into []byte) error
}

// A Checker is a store whose server can be set up so that it loses data. A job
// calls Check once, before it reads its checkpoint, and stops on an error. It
// looks behind a wrapper with [Unwrap].
type Checker interface {
	Check(ctx context.Context) error
}

// A PersistenceChecker is a store whose server can be set up so that a crash loses
// its commits. A job calls CheckPersistence as it starts, looking behind a wrapper
// with [Unwrap]. It stops on the error only if the checkpoint would have the one
// copy of some records, because their source cannot read them again.
type PersistenceChecker interface {
	CheckPersistence(ctx context.Context) error
}
