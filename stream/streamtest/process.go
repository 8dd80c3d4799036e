package streamtest

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/lockstep"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A process is one run of the job, with all of its shards.
type process struct {
	stop context.CancelFunc
	// life ends when the process is killed.
	life context.Context
	kill context.CancelCauseFunc

	closed   []int64 // the last tick that each shard has committed
	starting int     // sources that have yet to
	ended    int     // shards
	// doomed makes the next batch fail after its output.
	doomed bool
	err    error
}

func (h *Harness) start() {
	p := &process{closed: slices.Repeat([]int64{h.closed}, max(h.shards, 1)), starting: max(h.shards, 1)}
	p.life, p.kill = context.WithCancelCause(context.Background())
	ctx, stop := context.WithCancel(context.Background())
	h.run, p.stop = p, stop
	for _, in := range h.inputs {
		in.rewind()
	}
	jobs := make([]*stream.Job, len(p.closed))
	for i := range jobs {
		jobs[i] = h.newJob(p, shard.Shard{Index: i, Count: h.shards})
	}
	for _, job := range jobs {
		go func() {
			err := job.Run(ctx)
			h.update(func() { p.ended, p.err = p.ended+1, cmp.Or(p.err, err) })
			if err != nil {
				p.kill(errCrash) // or the other shards would wait
			}
		}()
	}
}

func (h *Harness) newJob(p *process, s shard.Shard) *stream.Job {
	config := h.config
	if state.Durable(config.Checkpoint) {
		config.Checkpoint = mortalStore{config.Checkpoint, p}
	}
	var topology engine.Topology = engine.Alone{}
	if !s.Alone() {
		topology = lockstep.NewMember(s, mortalLog{h.logs.Log(s), p}, "")
	}
	job := stream.NewShard("test", config, topology)
	h.build(job)
	job.Subscribe(func(r stream.Report) {
		h.update(func() {
			for _, listen := range h.listeners {
				listen(r)
			}
			if !r.Early {
				h.closeTick(p, s, r.Time.UnixNano())
			}
		})
	})
	job.Read("streamtest", probe{h, p}).Write("streamtest's sink", probe{h, p})
	return job
}

func (h *Harness) closeTick(p *process, s shard.Shard, tick int64) {
	p.closed[s.Index] = tick
	h.closed = slices.Min(p.closed)
	for _, in := range h.inputs {
		in.commit(s)
	}
}
