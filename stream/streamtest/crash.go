package streamtest

import (
	"cmp"
	"context"
	"errors"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard/shuffle"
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

func (p probe) Read(ctx context.Context, _ *stream.Feed[struct{}]) error {
	p.harness.update(func() { p.process.starting-- })
	<-ctx.Done()
	return context.Cause(p.process.life) // so that a crash flushes no window
}

func (probe) Replay(context.Context, []stream.Range, *stream.Feed[struct{}]) error { return nil }

func (probe) Splits() bool { return true }

// Write kills the process from the leading shard, which has every whole sink.
func (p probe) Write(_ context.Context, batch stream.Batch[struct{}]) (err error) {
	p.harness.update(func() {
		if p.process.doomed && batch.Part == 0 {
			p.process.kill(errCrash)
			err = stream.Permanent(errCrash)
		}
	})
	return err
}

// A mortalStore publishes nothing once its process is dead.
type mortalStore struct {
	state.Store
	process *process
}

func (s mortalStore) Swap(ctx context.Context, job string, swap state.Swap) error {
	if s.process.life.Err() != nil {
		return stream.Permanent(errCrash)
	}
	return s.Store.Swap(ctx, job, swap)
}

// A mortalLog ends its shard's run once the process is dead.
type mortalLog struct {
	shuffle.Log
	process *process
}

func (l mortalLog) Fetch(ctx context.Context, from checkpoint.Position) ([]shuffle.Record, checkpoint.Position, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.process.life, cancel)()
	records, next, err := l.Log.Fetch(ctx, from)
	return records, next, cmp.Or(stream.Permanent(context.Cause(l.process.life)), err)
}
