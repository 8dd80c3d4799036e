package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A host starts and stops this process's shards. One goroutine owns it.
type host struct {
	*Job
	assignment
	stops   map[int]context.CancelFunc // of the shards that are running
	resting map[int]bool               // those that have failed since the last beat
	exits   chan exit
}

type exit struct {
	shard   int
	stopped bool // by the host
	err     error
}

// leaveTimeout is how long a process waits to tell the group that it is going.
const leaveTimeout = 2 * time.Second

// serve runs shards as a member of a group, and stops them before it leaves.
func (j *Job) serve(ctx context.Context, g *group) error {
	membership, leave := context.WithCancel(context.WithoutCancel(ctx))
	ctx, refuse := context.WithCancel(ctx)
	refusal := make(chan error, 1)
	go func() { refusal <- g.belong(membership); refuse() }()

	h := &host{Job: j, stops: map[int]context.CancelFunc{}, resting: map[int]bool{}, exits: make(chan exit)}
	err := errors.Join(h.follow(ctx, g), h.stopAll())
	leave()
	select {
	case refused := <-refusal:
		return errors.Join(refused, err)
	case <-time.After(leaveTimeout):
		return err
	}
}

// follow keeps the assigned shards running, and no others, until the job ends.
func (h *host) follow(ctx context.Context, g *group) error {
	beat := time.NewTicker(2 * g.beat())
	defer beat.Stop()
	for {
		select {
		case h.assignment = <-g.assignments:
		case <-beat.C:
			clear(h.resting)
		case e := <-h.exits:
			if h.forget(e.shard); !e.stopped && !passing(e.err) {
				return e.failure()
			}
			if h.resting[e.shard] = !e.stopped; e.err != nil {
				h.log.Warn("a shard has stopped here", "shard", e.shard, "error", e.err)
			}
		case <-ctx.Done():
			return nil
		}
		h.reconcile()
	}
}

// passing reports whether a shard that ended with err can be started again.
func passing(err error) bool {
	return errors.Is(err, stream.ErrDeposed) || errors.Is(err, stream.ErrRolledBack) || kafkawire.Transient(err)
}

func (e exit) failure() error {
	if e.err == nil {
		return nil
	}
	return fmt.Errorf("shard %d: %w", e.shard, e.err)
}

// reconcile starts nothing between generations, when another may have the shard.
// What is running goes on, and so keeps its state if it stays.
func (h *host) reconcile() {
	for shard, stop := range h.stops {
		if !slices.Contains(h.assignment.shards, shard) {
			stop()
		}
	}
	for _, shard := range h.assignment.shards {
		if h.stops[shard] == nil && !h.resting[shard] && h.generation.Err() == nil {
			h.start(shard)
		}
	}
}

func (h *host) start(shard int) {
	job, _ := h.newShard(shard)
	job.Subscribe(func(r stream.Report) { h.reports.add(r, len(h.running())) })
	ctx, stop := context.WithCancel(context.Background())
	h.stops[shard] = stop
	h.update(func() { h.Job.shards[shard] = job })
	go func() {
		err := job.Run(ctx)
		h.exits <- exit{shard, ctx.Err() != nil, err}
	}()
}

func (h *host) forget(shard int) {
	h.stops[shard]()
	delete(h.stops, shard)
	h.update(func() { delete(h.Job.shards, shard) })
}

func (h *host) stopAll() (err error) {
	for _, stop := range h.stops {
		stop()
	}
	for len(h.stops) > 0 {
		e := <-h.exits
		if h.forget(e.shard); !passing(e.err) {
			err = errors.Join(err, e.failure())
		}
	}
	return err
}
