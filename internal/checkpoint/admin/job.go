// Package admin inspects and edits a job's checkpoint from outside the job, without its code. It
// implements the commands of cmd/weir, such as rewind, reshard and copy.
//
// A [Job] presents the root checkpoint and its shards as the checkpoint of one process. An [Edit]
// plans a change to that, and applies it while the job is stopped. Every write goes through a
// [checkpoint.Editor], so the format and the commit protocol stay in package checkpoint.
package admin

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// A Job is a job's root and shards, presented as the checkpoint of one process. It can make one
// change; open the job again to make another.
type Job struct {
	name  string
	store state.Store
	log   *slog.Logger

	root *part
	// shards has the root's Count of active shards, followed by any that a reshard has retired.
	shards []*part

	// manifest is assembled from the shards if inShards is set, and is otherwise the root's.
	manifest checkpoint.Manifest
	inShards bool
	// lost is set if a shard's checkpoint is missing or damaged, and mixed if their layouts differ.
	lost, mixed error
	// savepointShards is how many shards make up each savepoint that is not the root's.
	savepointShards map[string]int
}

// A part is one checkpoint of a job: the root or a shard.
type part struct {
	*checkpoint.Editor
	shard shard.Shard
}

// OpenJob reads a job's manifests and changes nothing.
func OpenJob(ctx context.Context, store state.Store, name string, log *slog.Logger) (*Job, error) {
	j, err := openAssembled(ctx, store, name, log)
	if err == nil && j.lost != nil {
		// A shard also looks lost if the job made its first batch between two of the reads.
		return openAssembled(ctx, store, name, log)
	}
	return j, err
}

func openAssembled(ctx context.Context, store state.Store, name string, log *slog.Logger) (*Job, error) {
	j, err := openParts(ctx, store, name, 0, log)
	if err != nil {
		return nil, err
	}
	if j.root.Damage != nil {
		return nil, j.root.Damage
	}
	j.assembleLatest()
	return j, j.listSavepoints(ctx)
}

// openParts opens the root, at least minShards shards, and any further shards that the store has.
// It reads the root first, so a shard that starts later makes an edit's swap of the root fail.
func openParts(ctx context.Context, store state.Store, name string, minShards int, log *slog.Logger) (*Job, error) {
	if err := checkpoint.CheckStore(ctx, store, name); err != nil {
		return nil, err
	}
	j := &Job{name: name, store: store, log: log, root: &part{}}
	open := func(p *part) (err error) {
		p.Editor, err = checkpoint.OpenEditor(ctx, j.store, p.shard.Name(name), log)
		return err
	}
	if err := open(j.root); err != nil {
		return nil, err
	}
	for index := range max(j.count(), minShards) {
		j.shards = append(j.shards, j.newShard(index))
	}
	err := each(j.shards, open)
	for err == nil {
		next := j.newShard(len(j.shards))
		if err = open(next); err != nil || !next.Exists() || next.isAnotherJob() {
			break
		}
		j.shards = append(j.shards, next)
	}
	return j, err
}

func (j *Job) newShard(index int) *part {
	return &part{shard: shard.Shard{Index: index, Count: max(j.count(), 1)}}
}

// isAnotherJob reports whether the checkpoint under a shard's name belongs to an unrelated job.
func (p *part) isAnotherJob() bool { return !p.View().Sharding.IsShard && len(p.View().Entries) > 0 }

// partsAtOnce limits the load on the store.
const partsAtOnce = 16

// each calls f for the parts concurrently, and returns the first error.
func each(parts []*part, f func(*part) error) error {
	var group errgroup.Group
	group.SetLimit(partsAtOnce)
	for _, p := range parts {
		group.Go(func() error { return f(p) })
	}
	return group.Wait()
}

// count returns the number of active shards. It is zero for a shard that was opened as a job.
func (j *Job) count() int {
	if s := j.root.View().Sharding; !s.IsShard {
		return s.Count
	}
	return 0
}

// active returns the shards that are not retired.
func (j *Job) active() []*part { return j.shards[:j.count()] }

// rootAnd returns a new slice of the root and some shards.
func (j *Job) rootAnd(shards []*part) []*part { return append([]*part{j.root}, shards...) }

// holders returns the parts that hold the job's state.
func (j *Job) holders() []*part {
	if j.inShards {
		return j.active()
	}
	return []*part{j.root}
}

// current reports whether a shard is in the root's generation.
func (j *Job) current(p *part) bool {
	s := p.View().Sharding
	return s.IsShard && s.Generation == j.root.View().Sharding.Generation
}

// Exists reports whether the job has a checkpoint.
func (j *Job) Exists() bool { return j.root.Exists() }

// Manifest returns a copy of the job's manifest. If the shards are not aligned, it has the earliest
// batch that any has committed, and an intent for the latest that any has begun.
func (j *Job) Manifest() checkpoint.Manifest { return j.manifest.Clone() }

// Fault returns an error if the manifest does not describe all of the job's state.
func (j *Job) Fault() error { return cmp.Or(j.lost, j.mixed) }

// A ShardState is one shard's own manifest.
type ShardState struct {
	checkpoint.Manifest
	// Current is set once the shard has taken its share of the root.
	Current bool
}

// Shards returns the job's active shards. A job that is one process has none.
func (j *Job) Shards() (states []ShardState) {
	for _, p := range j.active() {
		states = append(states, ShardState{p.Manifest(), j.current(p)})
	}
	return states
}

// Changed is [checkpoint.Checkpoint.Changed] for the root or any active shard.
func (j *Job) Changed(ctx context.Context) bool {
	return slices.ContainsFunc(j.rootAnd(j.active()), func(p *part) bool { return p.Changed(ctx) })
}

// Rows is [checkpoint.Checkpoint.Rows] for an entry of the job or of a savepoint.
func (j *Job) Rows(ctx context.Context, e *checkpoint.Entry) (*lsm.View, error) {
	return j.root.Rows(ctx, e)
}

// Pin is [checkpoint.Editor.Pin] for such an entry.
func (j *Job) Pin(ctx context.Context, e *checkpoint.Entry) (unpin func(), _ error) {
	return j.root.Pin(ctx, e)
}

// Scratch is [checkpoint.Editor.Scratch].
func (j *Job) Scratch() lsm.Config { return j.root.Scratch() }

// Verify is [checkpoint.Checkpoint.Verify] for the manifest of the job or of a savepoint.
func (j *Job) Verify(ctx context.Context, m *checkpoint.Manifest, checked checkpoint.Checked, found func(name string, damage error)) {
	j.root.Verify(ctx, m, checked, found)
}

// CheckChange refuses a shard that was opened as if it were a job.
func (j *Job) CheckChange() error {
	if !j.root.View().Sharding.IsShard {
		return nil
	}
	job, _ := checkpoint.JobOf(j.name)
	return fmt.Errorf("%q is one shard of a job, and cannot be changed or copied alone; name the job, which is %q", j.name, job)
}
