package stream

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/status"
	"github.com/weirstream/weir/internal/flow"
)

// A Job is a graph of streams that run together, one batch at a time. Build it
// from one goroutine. Building starts nothing and cannot fail: [Job.Run]
// reports the mistakes.
type Job struct {
	config    engine.Config
	once      bool
	graph     *flow.Graph
	board     *status.Board
	started   atomic.Bool
	listeners []func(Report)
}

// NewJob returns an empty job. Its name picks its checkpoint within the store.
func NewJob(name string, config Config) *Job { return NewShard(name, config, engine.Alone{}) }

// NewShard is [NewJob] for one shard of a job. Packages cluster and streamtest call
// it, and other programs use those.
func NewShard(name string, config Config, topology engine.Topology) *Job {
	j := &Job{config: config.withDefaults().forEngine(name, topology), once: config.Once}
	j.graph, j.board = flow.NewGraph(j.config), status.NewBoard(j.config.Interval, j.config.Log)
	j.config.Observer, j.config.Report = j.board, j.report
	site := flow.NewSite("NewJob")
	j.graph.Refuse(site, config.check())
	if name == "" {
		j.graph.Refusef(site, "a job needs a name")
	} else if owner, isShard := checkpoint.JobOf(name); isShard {
		j.graph.Refusef(site, "the name is that of a shard of job %q; choose another", owner)
	}
	return j
}

// Run runs the job until its sources end, it fails, or ctx is cancelled.
// Cancelling is a graceful stop: the job emits and commits what it has
// received, and returns nil. A job runs once; build it again to restart it.
func (j *Job) Run(ctx context.Context) error {
	if j.started.Swap(true) {
		return fmt.Errorf("stream: job %q has already run; build it again with NewJob", j.config.Name)
	}
	err := j.checkGraph()
	if err == nil {
		err = engine.Run(ctx, &j.graph.Plan, j.config)
	}
	j.board.End(err)
	return err
}

// Check returns the mistakes in the job, and the store's settings and stored
// names, types and windows that Run would refuse. It changes nothing, so it can be
// called before a deploy, while the old code still runs.
func (j *Job) Check(ctx context.Context) error {
	if err := j.checkGraph(); err != nil {
		return err
	}
	return engine.Check(ctx, &j.graph.Plan, j.config)
}

func (j *Job) checkGraph() error {
	j.config.Topology.SetSignature(j.signature())
	return j.graph.Mistakes(j.config.Name)
}

// Drop lets the job discard what the checkpoint holds under these names, if
// nothing in the job can read it any more. Without it such a checkpoint is
// refused. For a name that is still in use it acts only at the first start that
// has it, so one that is left in place cannot hide a later mistake.
func (j *Job) Drop(names ...string) { j.graph.Plan.Drop = append(j.graph.Plan.Drop, names...) }
