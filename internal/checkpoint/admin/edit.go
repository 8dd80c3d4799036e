package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard"
)

// An Edit is a change to a stopped job. Its methods only plan the change, so that it can be shown
// first. Apply makes it in one swap of the root, except that skips and ledger resets are made in
// each shard.
type Edit struct {
	Before, After checkpoint.Manifest

	job      *Job
	shifts   map[string]shift // how far back Apply must move the times in each entry
	rewound  bool             // whether the plan goes back to a savepoint
	finished bool             // whether Finish has started a new generation
	inPlace  bool             // whether the shards are edited, and not the root
}

// Edit starts an edit.
func (j *Job) Edit() *Edit {
	return &Edit{Before: j.Manifest(), After: j.Manifest(), job: j, shifts: map[string]shift{}}
}

// Reshard lays the job out for a number of shards, or for one process if count is zero. Giving the
// number that the job already has starts a new generation.
func (e *Edit) Reshard(count int) error {
	if count < 0 || count > shard.Most {
		return fmt.Errorf("a job cannot have %d shards; give up to %d, or 0 for one process", count, shard.Most)
	}
	if count > 0 || e.Before.Sharding.Count > 0 {
		e.After.Sharding = checkpoint.Sharding{Count: count, Generation: checkpoint.RandomID()}
	}
	return nil
}

// Finish completes the plan. For a sharded job, it adds a new generation and the ledger resets that
// go with one, unless the change can be made in each shard. Apply calls Finish, so only a caller
// that shows the plan needs to.
func (e *Edit) Finish() error {
	if e.finished || e.job.count() == 0 && e.After.Sharding.Count == 0 {
		return nil
	}
	if e.job.lost != nil && !e.rewound {
		return e.job.lost
	}
	e.inPlace = e.job.inShards && reflect.DeepEqual(withoutSkipsAndSinks(&e.Before), withoutSkipsAndSinks(&e.After))
	if e.inPlace || reflect.DeepEqual(e.Before, e.After) {
		return nil
	}
	if err := e.checkGeneration(); err != nil {
		return err
	}
	e.After.Sharding.Generation = checkpoint.RandomID()
	e.resumeFrom(e.After.Last) // This resets the ledgers, since each shard has its own.
	e.finished = true
	return nil
}

// withoutSkipsAndSinks returns a copy of a manifest without what can be edited in each shard.
func withoutSkipsAndSinks(from *checkpoint.Manifest) checkpoint.Manifest {
	m := from.Clone()
	maps.DeleteFunc(m.Entries, func(_ string, e *checkpoint.Entry) bool { return e.Layout.Kind == checkpoint.Sink })
	for _, e := range m.Entries {
		e.Skips = nil
	}
	return m
}

// checkGeneration returns an error if a generation cannot start from the edited manifest.
func (e *Edit) checkGeneration() error {
	if err := cmp.Or(e.checkNoIntent(), e.job.mixed); err != nil && !e.rewound {
		return err
	}
	for _, name := range e.After.Names(checkpoint.Source) {
		if e.After.Sharding.Count > 0 && e.After.Entries[name].LatestTag() > 0 {
			return fmt.Errorf("source %q saves its records, since it cannot read them again, and shards cannot do that; "+
				"run the job as one process, or move it to a source such as Kafka and discard this one with `weir state drop`", name)
		}
	}
	return nil
}

// Apply makes the change, and returns the name of a savepoint that undoes it. There is none for a
// job that had no checkpoint, or whose shards were lost, unaligned or of different layouts.
func (e *Edit) Apply(ctx context.Context, now time.Time) (undo string, err error) {
	j := e.job
	if err := j.beginChange(ctx); err != nil {
		return "", err
	}
	if err := e.Finish(); err != nil {
		return "", err
	}
	var point checkpoint.Savepoint
	if j.Exists() && j.checkAligned() == nil {
		point = checkpoint.Savepoint{Name: j.everySavepoint().NewSavepointName("undo", now), Reason: checkpoint.Undo, Taken: now.UnixNano()}
	}
	if e.inPlace {
		err = swapEach(ctx, j.active(), point, e.editShard)
	} else {
		err = e.applyToRoot(ctx, point)
	}
	if err != nil {
		return "", err
	}
	j.cleanUp(ctx)
	return point.Name, nil
}

// applyToRoot fences every shard first, so that none can commit while the root is edited. The undo
// savepoint is taken in whichever parts hold the state.
func (e *Edit) applyToRoot(ctx context.Context, undo checkpoint.Savepoint) error {
	shardUndo, rootUndo := noSavepoint, undo
	if e.job.inShards {
		shardUndo, rootUndo = undo, noSavepoint
	}
	if err := fence(ctx, e.job.active(), shardUndo); err != nil {
		return err
	}
	copied, err := e.writeToRoot(ctx)
	if err != nil {
		return err
	}
	return e.job.root.swap(ctx, rootUndo, func(m *checkpoint.Manifest) {
		if len(copied) > 0 {
			m.Savepoints = append(m.Savepoints, copied...)
			slices.SortStableFunc(m.Savepoints, oldestFirst)
		}
		m.SetContents(&e.After)
		m.Sharding = e.After.Sharding
		m.Edited = m.Intent == nil
		trimUndos(m)
	})
}

// writeToRoot writes all the blobs that the root will need. If the job is becoming one process, it
// also copies and returns the shards' savepoints, since one process thins out only the root's.
func (e *Edit) writeToRoot(ctx context.Context) ([]checkpoint.Savepoint, error) {
	j := e.job
	for name, back := range e.shifts {
		if err := back.apply(ctx, j.root.Editor, e.After.Entries[name]); err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	c := newCopier(j, j.root, func(int) {})
	if err := c.entries(ctx, &e.After); err != nil || e.After.Sharding.Count > 0 || j.count() == 0 {
		return nil, err
	}
	if err := j.listSavepoints(ctx); err != nil {
		return nil, err
	}
	return c.savepoints(ctx)
}

// editShard gives a shard the new skips in its partitions, and the ledger resets.
func (e *Edit) editShard(p *part, m *checkpoint.Manifest) {
	for name, after := range e.After.Entries {
		before := cmp.Or(e.Before.Entries[name], &checkpoint.Entry{})
		for _, skip := range after.Skips {
			if p.shard.OwnsPartition(skip.Partition) && !slices.Contains(before.Skips, skip) {
				own := m.EnsureEntry(name, after.Layout)
				own.Skips = append(own.Skips, skip)
			}
		}
		// A shard drops the entry of a sink that it does not run, but cannot while a batch is
		// unfinished. So in that case only the first shard is given an entry that it lacks.
		if after.Base != before.Base && (m.Entries[name] != nil || m.Intent == nil || p.shard.Leads()) {
			own := m.EnsureEntry(name, after.Layout)
			own.HasLedger, own.Base = false, after.Base
		}
	}
	m.Edited = m.Intent == nil
}
