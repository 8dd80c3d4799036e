// Package cluster runs one job across many processes. Start more copies of the
// same program: Kafka deals the job's shards out to those that are alive, and
// carries what passes between them.
//
//	job := cluster.NewJob("hot-search", stream.Config{Checkpoint: store},
//		cluster.Config{Shards: 8, Brokers: brokers},
//		func(job *stream.Job) {
//			job.Read("queries", kafka.Read(queries, kafka.Value)).Count().Print(1)
//		})
//	err := job.Run(ctx)
//
// The results are those of one process. docs/scaling.md says what it costs.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/engine/lockstep"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/kafkashuffle"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A Job is this process's part in a job that many may share.
type Job struct {
	name     string
	config   stream.Config
	cluster  Config
	build    func(*stream.Job)
	log      *slog.Logger
	client   *kafkawire.Client
	topic    *kafkashuffle.Topic
	started  atomic.Bool
	identity string // of the checkpoint, once the job runs
	reports  reports

	// model is the job itself if it has no shards. Otherwise it never runs.
	model  *stream.Job
	member *lockstep.Member // the model's

	mu      sync.Mutex
	shards  map[int]*stream.Job // those that are running here
	members []stream.Member     // nil until this process has joined
	ended   bool
	err     error
}

// NewJob returns a job whose pipeline build adds. Build is called now, and again
// each time a shard starts here, so make clients and sinks outside it. Workers and
// Budget in config are for each shard, and SessionTimeout takes the place of Lease.
func NewJob(name string, config stream.Config, cluster Config, build func(*stream.Job)) *Job {
	j := &Job{name: name, config: config, cluster: cluster.withDefaults(), build: build, shards: map[int]*stream.Job{}}
	j.log = cmp.Or(config.Logger, slog.Default()).With("job", name)
	if cluster.Shards == 0 {
		j.model = stream.NewJob(name, j.config)
		build(j.model)
		j.model.Subscribe(func(r stream.Report) { j.reports.add(r, 1) })
		return j
	}
	j.client = kafkawire.NewClient(j.cluster.kafka())
	j.topic = kafkashuffle.NewTopic(j.client, name, cluster.Shards)
	j.model, j.member = j.newShard(0)
	return j
}

func (j *Job) newShard(index int) (*stream.Job, *lockstep.Member) {
	s, config := shard.Shard{Index: index, Count: min(max(j.cluster.Shards, 1), shard.Most)}, j.config
	config.Lease = j.cluster.SessionTimeout
	member := lockstep.NewMember(s, j.topic.Log(s), j.identity)
	job := stream.NewShard(j.name, config, member)
	j.build(job)
	return job, member
}

// Check is [stream.Job.Check], and also returns why the job cannot be sharded.
func (j *Job) Check(ctx context.Context) error {
	if j.cluster.Shards != 0 {
		if err := j.cluster.check(state.Unwrap(ctx, j.config.Checkpoint, j.name)); err != nil {
			return fmt.Errorf("cluster: %w", err)
		}
	}
	return j.model.Check(ctx)
}

// Run runs whichever shards this process is given, until the sources of all
// shards end, one of its own fails, or ctx is cancelled. Cancelling finishes the
// batch that is under way, and leaves the shards to the other processes.
func (j *Job) Run(ctx context.Context) error {
	if j.cluster.Shards == 0 {
		return j.model.Run(ctx)
	}
	if j.started.Swap(true) {
		return fmt.Errorf("cluster: job %q has already run; build it again with NewJob", j.name)
	}
	defer j.client.Close()
	g, err := j.prepare(ctx)
	if err == nil {
		err = j.serve(ctx, g)
	} else if ctx.Err() != nil {
		err = nil
	}
	j.update(func() { j.ended, j.err = true, err })
	return err
}

// prepare checks the job, the topic and the checkpoint, and returns the group to join.
func (j *Job) prepare(ctx context.Context) (*group, error) {
	if err := j.Check(ctx); err != nil {
		return nil, err
	}
	if err := j.topic.Prepare(ctx); err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	root, err := checkpoint.OpenRoot(ctx, j.config.Checkpoint, j.name, "", j.cluster.Shards, j.log)
	if err != nil {
		return nil, fmt.Errorf("opening the checkpoint: %w", err)
	}
	j.identity = root.Manifest().Identity
	return newGroup(j), nil
}

func (j *Job) update(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}
