package checkpoint

import (
	"context"
	"slices"
	"time"
)

const mostUndos = 10

// An Edit is a change to a stopped job, made from outside it. Its methods only
// plan the change, so that it can be shown. Apply makes it, in one swap of the
// root; only skips and ledger resets go to each shard in place.
type Edit struct {
	Before, After Manifest

	job      *Job
	rewrites map[string][]Frame // logs that Apply must write
	rewound  bool
	finished bool
	inPlace  bool
}

// Edit starts an edit.
func (j *Job) Edit() *Edit {
	return &Edit{Before: j.Manifest(), After: j.Manifest(), job: j, rewrites: map[string][]Frame{}}
}

// Apply makes the change, and returns the name of a savepoint that undoes it.
// There is none for a job that had no checkpoint, or whose shards made no whole.
func (e *Edit) Apply(ctx context.Context, now time.Time) (undo string, err error) {
	j := e.job
	if err := j.borrow(ctx); err != nil {
		return "", err
	}
	if err := e.Finish(); err != nil {
		return "", err
	}
	var point Savepoint
	if j.Exists() && j.checkLevel() == nil {
		point = Savepoint{Name: j.nameFor("undo", now), Reason: Undo, Taken: now.UnixNano()}
	}
	if e.inPlace {
		err = swapEach(ctx, j.active(), point, e.installShare)
	} else {
		err = e.applyToRoot(ctx, point)
	}
	if err != nil {
		return "", err
	}
	j.tidy(ctx)
	return point.Name, nil
}

// applyToRoot signs every shard first, so that none commits behind the edit.
func (e *Edit) applyToRoot(ctx context.Context, undo Savepoint) error {
	j, inShards, inRoot := e.job, Savepoint{}, undo
	if j.seeded {
		inShards, inRoot = undo, Savepoint{}
	}
	if err := swapEach(ctx, j.active(), inShards, func(*part, *Manifest) {}); err != nil {
		return err
	}
	moved, err := e.write(ctx)
	if err != nil {
		return err
	}
	return j.root.swap(ctx, inRoot, func(m *Manifest) {
		if len(moved) > 0 {
			m.Savepoints = append(m.Savepoints, moved...)
			slices.SortStableFunc(m.Savepoints, oldestFirst)
		}
		e.install(m)
	})
}

// write gives the root all the blobs that it will need. One process thins out
// only the root's savepoints, so it gets those of the shards too.
func (e *Edit) write(ctx context.Context) (moved []Savepoint, err error) {
	j := e.job
	for name, frames := range e.rewrites {
		log := &e.After.Entries[name].Log
		if *log, err = j.root.rewrite(ctx, *log, frames); err != nil {
			return nil, err
		}
	}
	mover := newMover(j, j.root, func(int) {})
	if err := mover.entries(ctx, &e.After); err != nil || e.After.Sharding.Count > 0 || j.count() == 0 {
		return nil, err
	}
	if err := j.listSavepoints(ctx); err != nil {
		return nil, err
	}
	return mover.savepoints(ctx)
}

func (e *Edit) install(m *Manifest) {
	m.Last, m.Intent, m.Drops, m.Entries = e.After.Last, e.After.Intent, e.After.Drops, e.After.Entries
	m.Abandoned, m.Edited, m.Sharding = e.After.Abandoned, m.Intent == nil, e.After.Sharding
	m.trimUndos()
}

func (m *Manifest) trimUndos() {
	undos := m.savepoints(Undo)
	for _, p := range undos[:max(len(undos)-mostUndos, 0)] {
		m.forget(p.Name)
	}
}

// nameFor returns a name that no part of the job has for a savepoint.
func (j *Job) nameFor(prefix string, now time.Time) string {
	all := j.root.Manifest()
	for _, s := range j.shards {
		all.Savepoints = append(all.Savepoints, s.manifest.Savepoints...)
	}
	return all.nameFor(prefix, now)
}

// DeleteSavepoint frees whatever only that savepoint keeps.
func (j *Job) DeleteSavepoint(ctx context.Context, name string) error {
	if err := j.borrow(ctx); err != nil {
		return err
	}
	parts := slices.DeleteFunc(append([]*part{j.root}, j.active()...), func(p *part) bool { return !p.Exists() || p.damage != nil })
	err := swapEach(ctx, parts, Savepoint{}, func(_ *part, m *Manifest) { m.forget(name) })
	if err == nil {
		j.tidy(ctx)
	}
	return err
}
