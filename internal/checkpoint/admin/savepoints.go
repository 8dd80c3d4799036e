package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
)

// A shardSavepoint is what one shard keeps of a job's savepoint.
type shardSavepoint struct {
	batch    int64
	sharding checkpoint.Sharding // as it was then, or zero if the savepoint is damaged
}

// listSavepoints sets the job's savepoints. They are the root's, and those of the first shard that
// are complete, which means that every shard the job had at the time has them too.
func (j *Job) listSavepoints(ctx context.Context) error {
	m := &j.manifest
	m.Savepoints = j.root.Savepoints()
	j.savepointShards = map[string]int{}
	byShard, err := j.readShardSavepoints(ctx)
	if err != nil || len(j.shards) == 0 {
		return err
	}
	first := j.shards[0].Manifest()
	trimUndos(&first)
	for _, p := range first.Savepoints {
		_, hidden := j.root.View().Savepoint(p.Name)
		if count, complete := countShards(byShard, p.Name); complete && !hidden {
			p.Manifest = j.qualify(p.Manifest, j.shards[0].shard)
			m.Savepoints = append(m.Savepoints, p)
			j.savepointShards[p.Name] = count
		}
	}
	if len(j.savepointShards) > 0 {
		slices.SortStableFunc(m.Savepoints, oldestFirst)
	}
	return nil
}

// oldestFirst compares batches before times, since each machine has its own clock.
func oldestFirst(a, b checkpoint.Savepoint) int {
	return cmp.Or(cmp.Compare(a.Batch, b.Batch), cmp.Compare(a.Taken, b.Taken))
}

// readShardSavepoints returns each shard's savepoints by name.
func (j *Job) readShardSavepoints(ctx context.Context) ([]map[string]shardSavepoint, error) {
	byShard := make([]map[string]shardSavepoint, len(j.shards))
	return byShard, each(j.shards, func(s *part) error {
		byShard[s.shard.Index] = map[string]shardSavepoint{}
		for _, p := range s.View().Savepoints {
			saved, err := s.Saved(ctx, p)
			if err != nil && !errors.Is(err, checkpoint.ErrCorrupt) {
				return err
			}
			byShard[s.shard.Index][p.Name] = shardSavepoint{p.Batch, saved.Sharding}
		}
		return nil
	})
}

// countShards returns how many shards make up a savepoint, and whether they all have it. A shard
// whose savepoint is damaged counts as having it, so that the damage is reported and not hidden.
func countShards(byShard []map[string]shardSavepoint, name string) (count int, complete bool) {
	first := byShard[0][name]
	if count = first.sharding.Count; count == 0 {
		return len(byShard), true
	}
	return count, count <= len(byShard) && !slices.ContainsFunc(byShard[:count], func(shard map[string]shardSavepoint) bool {
		p, kept := shard[name]
		return !kept || p.batch != first.batch || p.sharding.IsShard && p.sharding.Generation != first.sharding.Generation
	})
}

// Saved returns the manifest that one of the job's savepoints keeps.
func (j *Job) Saved(ctx context.Context, p checkpoint.Savepoint) (checkpoint.Manifest, error) {
	if saved, err := j.root.Saved(ctx, p); err != nil || !inShard(p.Manifest) {
		return saved, err
	}
	saved := make([]checkpoint.Manifest, j.savepointShards[p.Name])
	err := each(j.shards[:len(saved)], func(s *part) (err error) {
		own, _ := s.View().Savepoint(p.Name)
		own.Manifest = j.qualify(own.Manifest, s.shard)
		saved[s.shard.Index], err = j.root.Saved(ctx, own)
		return err
	})
	if err != nil {
		return checkpoint.Manifest{}, err
	}
	return j.assemble(saved)
}

// everySavepoint returns a manifest that holds only the savepoints of the root and of every shard.
func (j *Job) everySavepoint() *checkpoint.Manifest {
	var all checkpoint.Manifest
	for _, p := range j.rootAnd(j.shards) {
		all.Savepoints = append(all.Savepoints, p.View().Savepoints...)
	}
	return &all
}

// AnySavepoint returns the savepoint with a name, even if only some shards have it.
func (j *Job) AnySavepoint(name string) (checkpoint.Savepoint, bool) {
	return j.everySavepoint().Savepoint(name)
}

// CreateSavepoint takes a savepoint of a stopped job, or asks a running job to take one.
func (j *Job) CreateSavepoint(ctx context.Context, name string, now time.Time) (checkpoint.Savepoint, error) {
	err := j.manifest.CheckNewSavepoint(name)
	if _, taken := j.AnySavepoint(name); err == nil && taken {
		err = fmt.Errorf("some shards already have a savepoint %q; choose another name, or remove it with `weir savepoint delete`", name)
	}
	if err = cmp.Or(err, j.lost); err == nil {
		err = j.takeSavepoint(ctx, checkpoint.Savepoint{Name: name, Reason: checkpoint.Manual, Taken: now.UnixNano()})
	}
	if err == nil {
		err = j.listSavepoints(ctx)
	}
	p, listed := j.manifest.Savepoint(name)
	if err == nil && !listed {
		err = fmt.Errorf("the shards took savepoint %q at different points; try again under another name", name)
	}
	return p, err
}

func (j *Job) takeSavepoint(ctx context.Context, point checkpoint.Savepoint) error {
	err := j.beginChange(ctx)
	switch running := errors.Is(err, ErrRunning); {
	case running && !j.inShards && j.count() > 0:
		return errors.New("the job's shards have not all started yet; try again once they have, or stop them")
	case running:
		return j.requestSavepoint(ctx, point.Name)
	case err != nil:
		return err
	}
	if err := j.checkAligned(); err != nil {
		return err
	}
	return fence(ctx, j.holders(), point)
}

// requestSavepoint asks only the first shard, since the others mirror it, and waits for them all.
func (j *Job) requestSavepoint(ctx context.Context, name string) error {
	err := j.holders()[0].RequestSavepoint(ctx, name)
	for _, p := range j.holders() {
		if err == nil {
			err = p.AwaitSavepoint(ctx, name, 2*j.manifest.Lease+2*time.Second)
		}
	}
	return err
}

// DeleteSavepoint removes a savepoint, and frees the blobs that nothing else keeps.
func (j *Job) DeleteSavepoint(ctx context.Context, name string) error {
	if err := j.beginChange(ctx); err != nil {
		return err
	}
	parts := slices.DeleteFunc(j.rootAnd(j.active()), func(p *part) bool { return !p.Exists() || p.Damage != nil })
	err := swapEach(ctx, parts, noSavepoint, func(_ *part, m *checkpoint.Manifest) { m.RemoveSavepoint(name) })
	if err == nil {
		j.cleanUp(ctx)
	}
	return err
}

const maxUndos = 10

// trimUndos removes all but the latest maxUndos of the savepoints that undo edits.
func trimUndos(m *checkpoint.Manifest) {
	undos := m.SavepointsFor(checkpoint.Undo)
	for _, p := range undos[:max(len(undos)-maxUndos, 0)] {
		m.RemoveSavepoint(p.Name)
	}
}

// cleanUp frees what the shards no longer need after a change. If it fails, the next change does it.
func (j *Job) cleanUp(ctx context.Context) {
	err := j.listSavepoints(ctx)
	if err == nil {
		err = each(j.shards, func(s *part) error { return j.cleanUpShard(ctx, s) })
	}
	if err != nil && !errors.Is(err, errOvertaken) { // A shard may have started already.
		j.log.Warn("the change is made, but some shards keep storage that they do not need until the next one", "error", err)
	}
}

// cleanUpShard empties a retired shard, and removes a shard's savepoints that are not the job's. A
// current shard keeps those that its runs took, since the other shards may yet mirror them.
func (j *Job) cleanUpShard(ctx context.Context, s *part) error {
	useless := slices.DeleteFunc(s.Savepoints(), func(p checkpoint.Savepoint) bool {
		return s.shard.Index < j.savepointShards[p.Name] || j.current(s) && p.Reason != checkpoint.Undo
	})
	retire := s.shard.Index >= j.count() && s.View().Sharding.Generation != ""
	if len(useless) == 0 && !retire {
		return nil
	}
	if err := s.Begin(ctx); err != nil {
		return err
	}
	return s.swap(ctx, noSavepoint, func(m *checkpoint.Manifest) {
		for _, p := range useless {
			m.RemoveSavepoint(p.Name)
		}
		if retire {
			s.retire(m)
		}
	})
}

// retire removes a shard's state from its manifest, and takes it out of any generation.
func (p *part) retire(m *checkpoint.Manifest) {
	m.Entries = map[string]*checkpoint.Entry{}
	m.Intent = nil
	m.Sharding = checkpoint.Sharding{IsShard: true, Index: p.shard.Index}
}
