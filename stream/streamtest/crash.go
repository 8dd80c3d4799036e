package streamtest

import (
	"context"
	"errors"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

var errCrash = errors.New("streamtest: crash")

// A probe is the harness's own source and sink in a job. The source tells when
// the job has started and keeps it running. The sink comes last, so it can fail
// a batch between its output and its commit.
type probe struct {
	harness *Harness
	process *process
}

func (p probe) Read(ctx context.Context, _ *stream.Feed[struct{}]) (err error) {
	p.harness.update(func() { p.process.started = true })
	<-ctx.Done()
	p.harness.update(func() {
		if p.process.dead {
			err = errCrash // so that no window is flushed
		}
	})
	return err
}

func (p probe) Write(context.Context, stream.Batch[struct{}]) (err error) {
	p.harness.update(func() {
		if p.process.doomed {
			p.process.dead, err = true, stream.Permanent(errCrash)
		}
	})
	return err
}

// A mortalStore publishes nothing once its process is dead.
type mortalStore struct {
	state.Store
	harness *Harness
	process *process
}

func (s mortalStore) Swap(ctx context.Context, job string, swap state.Swap) error {
	var dead bool
	if s.harness.update(func() { dead = s.process.dead }); dead {
		return stream.Permanent(errCrash)
	}
	return s.Store.Swap(ctx, job, swap)
}
