package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// A piece is what one shard keeps of a savepoint.
type piece struct {
	Savepoint
	// taken is the shard's place then. It is zero if the piece is damaged.
	taken Sharding
}

// listSavepoints gives the job the root's savepoints, and those of the first
// shard that all the others of the time have too.
func (j *Job) listSavepoints(ctx context.Context) error {
	points := slices.Clone(j.root.manifest.Savepoints)
	j.whole.Savepoints, j.pieces = points, map[string]int{}
	pieces, err := j.readPieces(ctx)
	if err != nil || len(j.shards) == 0 {
		return err
	}
	first := j.shards[0].Manifest()
	first.trimUndos()
	for _, p := range first.Savepoints {
		_, hidden := j.root.manifest.Savepoint(p.Name)
		if count, complete := countPieces(pieces, p.Name); complete && !hidden {
			p.Manifest = p.Manifest.in(j.shards[0].job)
			points, j.pieces[p.Name] = append(points, p), count
		}
	}
	if len(j.pieces) > 0 {
		slices.SortStableFunc(points, oldestFirst)
	}
	j.whole.Savepoints = points
	return nil
}

// oldestFirst goes by the batch, since each machine has a clock of its own.
func oldestFirst(a, b Savepoint) int {
	return cmp.Or(cmp.Compare(a.Batch, b.Batch), cmp.Compare(a.Taken, b.Taken))
}

// readPieces returns those of each shard, by name.
func (j *Job) readPieces(ctx context.Context) ([]map[string]piece, error) {
	pieces := make([]map[string]piece, len(j.shards))
	return pieces, each(j.shards, func(s *part) error {
		pieces[s.shard.Index] = map[string]piece{}
		for _, p := range s.manifest.Savepoints {
			saved, err := s.Saved(ctx, p)
			if err != nil && !errors.Is(err, ErrCorrupt) {
				return err
			}
			pieces[s.shard.Index][p.Name] = piece{p, saved.Sharding}
		}
		return nil
	})
}

// countPieces lets a damaged piece pass, so that it is reported and not hidden.
func countPieces(pieces []map[string]piece, name string) (count int, complete bool) {
	first := pieces[0][name]
	if count = first.taken.Count; count == 0 {
		return len(pieces), true
	}
	return count, count <= len(pieces) && !slices.ContainsFunc(pieces[:count], func(shard map[string]piece) bool {
		p, kept := shard[name]
		return !kept || p.Batch != first.Batch || p.taken.IsShard && p.taken.Generation != first.taken.Generation
	})
}

// Saved returns the manifest that one of the job's savepoints keeps.
func (j *Job) Saved(ctx context.Context, p Savepoint) (Manifest, error) {
	if saved, err := j.root.Saved(ctx, p); err != nil || !p.Manifest.inShard() {
		return saved, err
	}
	saved := make([]Manifest, j.pieces[p.Name])
	err := each(j.shards[:len(saved)], func(s *part) (err error) {
		own, _ := s.manifest.Savepoint(p.Name)
		own.Manifest = own.Manifest.in(s.job)
		saved[s.shard.Index], err = j.root.Saved(ctx, own)
		return err
	})
	if err != nil {
		return Manifest{}, err
	}
	return gather(j.root.job, saved)
}

// AnySavepoint returns the savepoint with a name, even if only some shards have it.
func (j *Job) AnySavepoint(name string) (Savepoint, bool) {
	for _, p := range append([]*part{j.root}, j.shards...) {
		if point, kept := p.manifest.Savepoint(name); kept {
			return point, true
		}
	}
	return Savepoint{}, false
}

// tidy frees what the shards keep for nothing, after a change. What it cannot
// free is left for the next.
func (j *Job) tidy(ctx context.Context) {
	err := j.listSavepoints(ctx)
	if err == nil {
		err = each(j.shards, func(s *part) error { return j.tidyShard(ctx, s) })
	}
	if err != nil && !errors.Is(err, errOvertaken) { // a shard may have started already
		j.root.log.Warn("the change is made, but some shards keep storage that they do not need until the next one", "error", err)
	}
}

func (j *Job) tidyShard(ctx context.Context, s *part) error {
	useless := slices.DeleteFunc(s.Savepoints(), func(p Savepoint) bool {
		return s.shard.Index < j.pieces[p.Name] || j.current(s) && p.Reason != Undo // the others may yet mirror it
	})
	retire := s.shard.Index >= j.count() && s.manifest.Sharding.Generation != ""
	if len(useless) == 0 && !retire {
		return nil
	}
	if err := s.enlist(ctx); err != nil {
		return err
	}
	return s.swap(ctx, Savepoint{}, func(m *Manifest) {
		for _, p := range useless {
			m.forget(p.Name)
		}
		if retire {
			m.Entries, m.Intent, m.Sharding = map[string]*Entry{}, nil, Sharding{IsShard: true, Index: s.shard.Index}
		}
	})
}
