package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

// A Job is a job's root and shards, seen from outside as the checkpoint of one
// process. It takes one change at most.
type Job struct {
	root *part
	// shards go on past the root's Count with those that a reshard has retired.
	shards []*part

	whole Manifest
	// seeded is set if the shards hold the job's state, and not the root.
	seeded bool
	// lost and mixed are why the shards do not make a whole, if they do not.
	lost, mixed error
	// pieces is how many shards keep each savepoint that is not the root's.
	pieces map[string]int
}

// A part is a root or a shard.
type part struct {
	*Checkpoint
	shard  shard.Shard
	listed []string // its blobs, before its head was read
	damage error    // why its head cannot be read
}

// OpenJob reads a job's manifests and changes nothing.
func OpenJob(ctx context.Context, store state.Store, name string, log *slog.Logger) (*Job, error) {
	j, err := openWhole(ctx, store, name, log)
	if err == nil && j.lost != nil { // or the shards made their first batch between two reads
		return openWhole(ctx, store, name, log)
	}
	return j, err
}

func openWhole(ctx context.Context, store state.Store, name string, log *slog.Logger) (*Job, error) {
	j, err := openParts(ctx, store, name, 0, log)
	if err != nil {
		return nil, err
	}
	if j.root.damage != nil {
		return nil, j.root.damage
	}
	j.gatherLatest()
	return j, j.listSavepoints(ctx)
}

// openParts reads the root first, so a shard that starts later fails its swap.
// It finds at least some shards, and any more that the store has.
func openParts(ctx context.Context, store state.Store, name string, some int, log *slog.Logger) (*Job, error) {
	if err := check(ctx, store, name); err != nil {
		return nil, err
	}
	j := &Job{root: &part{Checkpoint: newCheckpoint(spanning{store}, name, log)}}
	if err := j.root.open(ctx); err != nil {
		return nil, err
	}
	for index := range max(j.count(), some) {
		j.shards = append(j.shards, j.newShard(index))
	}
	err := each(j.shards, func(p *part) error { return p.open(ctx) })
	for err == nil {
		next := j.newShard(len(j.shards))
		if err = next.open(ctx); !next.Exists() || next.isAnotherJob() {
			break
		}
		j.shards = append(j.shards, next)
	}
	return j, err
}

func (j *Job) newShard(index int) *part {
	s := shard.Shard{Index: index, Count: max(j.count(), 1)}
	return &part{Checkpoint: newCheckpoint(j.root.store, s.Name(j.root.job), j.root.log), shard: s}
}

// open takes a part that is damaged for an empty one.
func (p *part) open(ctx context.Context) (err error) {
	if p.listed, err = p.load(ctx); err != nil && (p.Exists() || errors.Is(err, ErrCorrupt)) {
		p.manifest, p.damage, err = Manifest{Entries: map[string]*Entry{}}, err, nil
	}
	return err
}

func (p *part) isAnotherJob() bool {
	return !p.manifest.Sharding.IsShard && len(p.manifest.Entries) > 0
}

// strays returns the blobs that were listed and that nothing refers to.
func (p *part) strays() []string {
	held := p.held()
	return slices.DeleteFunc(slices.Clone(p.listed), func(name string) bool { return held[name] || name == started })
}

// partsAtOnce bounds the load on the store.
const partsAtOnce = 16

func each(parts []*part, f func(*part) error) error {
	var group errgroup.Group
	group.SetLimit(partsAtOnce)
	for _, p := range parts {
		group.Go(func() error { return f(p) })
	}
	return group.Wait()
}

// count is zero for a shard that was opened as if it were a job.
func (j *Job) count() int {
	if s := j.root.manifest.Sharding; !s.IsShard {
		return s.Count
	}
	return 0
}

// active returns the shards that are not retired.
func (j *Job) active() []*part { return j.shards[:j.count()] }

// holders returns the parts that hold the job's state.
func (j *Job) holders() []*part {
	if j.seeded {
		return j.active()
	}
	return []*part{j.root}
}

// current reports whether a shard is in the root's generation.
func (j *Job) current(p *part) bool {
	return p.manifest.Sharding.IsShard && p.manifest.Sharding.Generation == j.root.manifest.Sharding.Generation
}

// Exists reports whether the store has a head for the checkpoint.
func (c *Checkpoint) Exists() bool { return c.head != nil }

// Exists reports whether the job has a checkpoint.
func (j *Job) Exists() bool { return j.root.Exists() }

// Manifest returns the job's manifest. If the shards are not all between the same
// two batches, it is at the earliest and has an intent for the latest.
func (j *Job) Manifest() Manifest { return manifestCodec.Clone(j.whole) }

// Fault returns why the manifest does not tell the whole of the job's state, or nil.
func (j *Job) Fault() error { return cmp.Or(j.lost, j.mixed) }

// A ShardState is how one shard stands.
type ShardState struct {
	Manifest
	// Current is set once it has taken its share of the root.
	Current bool
}

// Shards returns the job's shards, of which one process has none.
func (j *Job) Shards() (states []ShardState) {
	for _, p := range j.active() {
		states = append(states, ShardState{p.Manifest(), j.current(p)})
	}
	return states
}

// Changed is [Checkpoint.Changed] for any part of the job.
func (j *Job) Changed(ctx context.Context) bool {
	return j.root.Changed(ctx) || slices.ContainsFunc(j.active(), func(p *part) bool { return p.Changed(ctx) })
}

// Frames is [Checkpoint.Frames] for a log of the job or of a savepoint.
func (j *Job) Frames(ctx context.Context, log Log) ([]Frame, error) { return j.root.Frames(ctx, log) }

// Verify is [Checkpoint.Verify] for the manifest of the job or of a savepoint.
func (j *Job) Verify(ctx context.Context, m *Manifest, found func(name string, damage error)) {
	j.root.Verify(ctx, m, found)
}

// CheckChange refuses a shard that was opened as if it were a job.
func (j *Job) CheckChange() error {
	if !j.root.manifest.Sharding.IsShard {
		return nil
	}
	job, _ := JobOf(j.root.job)
	return fmt.Errorf("%q is one shard of a job, and cannot be changed or copied alone; name the job, which is %q", j.root.job, job)
}

// JobOf returns the job that would have a shard with a name, if any would.
func JobOf(name string) (job string, isShard bool) {
	job, last, _ := strings.CutLast(name, "/")
	s := shard.Shard{Count: 1}
	_, err := fmt.Sscanf(last, "shard-%d", &s.Index)
	return job, err == nil && s.Name(job) == name
}
