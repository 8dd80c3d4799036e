package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/engine/lockstep"
	"github.com/weirstream/weir/stream"
)

// A host starts and stops this process's shards. One goroutine owns it.
type host struct {
	*Job
	assignment
	runs    map[int]shardRun
	resting map[int]bool // the shards that have failed since the last beat
	// outages counts, by shard, the runs in this generation that could not reach Kafka.
	outages map[int]int
	// final is the job's last batch, once a shard has finished it.
	final int64
	exits chan exit
}

type shardRun struct {
	member *lockstep.Member
	stop   context.CancelFunc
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

	h := &host{Job: j, runs: map[int]shardRun{}, resting: map[int]bool{}, outages: map[int]int{}, exits: make(chan exit)}
	err := errors.Join(h.follow(ctx, g), h.stopAll(g, leave))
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
	for h.final == 0 || len(h.runs) > 0 {
		select {
		case h.assignment = <-g.assignments:
			clear(h.outages)
		case <-beat.C:
			clear(h.resting)
		case e := <-h.exits:
			if err := h.handle(e); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
		h.reconcile()
	}
	return nil
}

// mostOutages is when a source's brokers are taken for wrong, as the group's do answer.
const mostOutages = 5

// handle returns the error of a shard that cannot be started again.
func (h *host) handle(e exit) error {
	finished := h.runs[e.shard].member.Finished()
	h.forget(e.shard)
	if kafkawire.Transient(e.err) {
		h.outages[e.shard]++
	}
	switch {
	case e.err == nil && !e.stopped:
		h.final = finished
	case e.err == nil:
	case e.stopped, passing(e.err) && h.outages[e.shard] < mostOutages:
		h.resting[e.shard] = !e.stopped
		h.log.Warn("a shard has stopped here", "shard", e.shard, "error", e.err)
	default:
		return e.failure()
	}
	return nil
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
// What is running goes on, and so keeps its state if it stays. Once the job has
// finished, each shard is left to finish too, unless it began again after the end.
func (h *host) reconcile() {
	for shard, run := range h.runs {
		if !slices.Contains(h.assignment.shards, shard) || h.final > 0 && run.member.Finished() >= h.final {
			run.stop()
		}
	}
	for _, shard := range h.assignment.shards {
		if _, running := h.runs[shard]; !running && !h.resting[shard] && h.generation.Err() == nil && h.final == 0 {
			h.start(shard)
		}
	}
}

func (h *host) start(shard int) {
	job, member := h.newShard(shard)
	job.Subscribe(func(r stream.Report) { h.reports.add(r, len(h.running())) })
	ctx, stop := context.WithCancel(context.Background())
	h.runs[shard] = shardRun{member, stop}
	h.update(func() { h.Job.shards[shard] = job })
	go func() {
		err := job.Run(ctx)
		h.exits <- exit{shard, ctx.Err() != nil, err}
	}()
}

func (h *host) forget(shard int) {
	h.runs[shard].stop()
	delete(h.runs, shard)
	h.update(func() { delete(h.Job.shards, shard) })
}

// stopAll leaves early if the process is given a shard that it will not start,
// since its own could otherwise wait for that one until they time out.
func (h *host) stopAll(g *group, leave func()) (err error) {
	for _, run := range h.runs {
		run.stop()
	}
	for len(h.runs) > 0 {
		select {
		case given := <-g.assignments:
			if slices.ContainsFunc(given.shards, func(shard int) bool { return h.runs[shard].stop == nil }) {
				leave()
			}
		case e := <-h.exits:
			h.forget(e.shard)
			if !passing(e.err) {
				err = errors.Join(err, e.failure())
			}
		}
	}
	return err
}
