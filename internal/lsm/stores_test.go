package lsm_test

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/weirstream/weir/state"
)

const job = "job"

// A hook is called before a transfer, and may delay it or make it fail.
type hook func(context.Context) error

// A traffic counts one kind of transfer.
type traffic struct {
	calls, bytes atomic.Int64
	before       atomic.Pointer[hook]
}

func (tr *traffic) begin(ctx context.Context) error {
	tr.calls.Add(1)
	if before := tr.before.Load(); before != nil {
		return (*before)(ctx)
	}
	return nil
}

func (tr *traffic) intercept(before hook) { tr.before.Store(&before) }
func (tr *traffic) restore()              { tr.before.Store(nil) }

// foreground marks the contexts that tests pass in, which those of merges and of Warm lack.
type foreground struct{}

// holdBackground makes background transfers wait until resume is called. The channel gets a
// value when one starts to wait.
func (tr *traffic) holdBackground() (waiting <-chan struct{}, resume func()) {
	arrived, resumed := make(chan struct{}, 1), make(chan struct{})
	tr.intercept(func(ctx context.Context) error {
		if ctx.Value(foreground{}) != nil {
			return nil
		}
		select {
		case arrived <- struct{}{}:
		default:
		}
		select {
		case <-resumed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return arrived, func() { tr.restore(); close(resumed) }
}

// A spy is a store that lets a test count and intercept transfers.
type spy struct {
	state.Store
	puts, gets traffic
}

func (s *spy) Put(ctx context.Context, job, name string, data []byte) error {
	if err := s.puts.begin(ctx); err != nil {
		return err
	}
	s.puts.bytes.Add(int64(len(data)))
	return s.Store.Put(ctx, job, name, data)
}

func (s *spy) Get(ctx context.Context, job, name string) ([]byte, error) {
	if err := s.gets.begin(ctx); err != nil {
		return nil, err
	}
	data, err := s.Store.Get(ctx, job, name)
	s.gets.bytes.Add(int64(len(data)))
	return data, err
}

// A rangeSpy is a [state.RangeStore].
type rangeSpy struct{ *spy }

func (s rangeSpy) GetRange(ctx context.Context, job, name string, offset int64, into []byte) error {
	if err := s.gets.begin(ctx); err != nil {
		return err
	}
	data, err := s.Store.Get(ctx, job, name)
	if err != nil {
		return err
	}
	if int(offset)+len(into) > len(data) {
		return state.ErrCorrupt
	}
	s.gets.bytes.Add(int64(copy(into, data[offset:])))
	return nil
}

// A folderSpy lets its blobs be read where they lie, as the [state.Dir] in it does.
type folderSpy struct{ *spy }

func (s folderSpy) OpenBlob(job, name string) (*os.File, error) {
	return s.Store.(interface {
		OpenBlob(job, name string) (*os.File, error)
	}).OpenBlob(job, name)
}

// These are the kinds of store, each of which segments treat differently.
const (
	blobs   = "blobs"
	ranges  = "ranges"
	folder  = "folder"
	noStore = "none"
)

var durableKinds = []string{blobs, ranges, folder}

// newRemote returns a store of some kind, and the spy in it.
func newRemote(kind, path string) (state.Store, *spy) {
	s := &spy{Store: state.Fake()}
	switch kind {
	case ranges:
		return rangeSpy{s}, s
	case folder:
		s.Store = state.Dir(path)
		return folderSpy{s}, s
	case noStore:
		return nil, s
	}
	return s, s
}
