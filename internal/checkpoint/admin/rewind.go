package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
)

// RewindEffects are the consequences of a rewind that the user should be told of.
type RewindEffects struct {
	// Repeats is set if there has been output since the savepoint, which sinks will get again.
	Repeats bool
	// Lossy names the sources whose records since the savepoint cannot be read again.
	Lossy []string
	// Added names the sources that are newer than the savepoint. They start as new sources do.
	Added []string
	// Shards is how many shards the job had then. The rewind does not change the present number.
	Shards int
}

// Rewind restores the positions and state of a savepoint, having verified all of it.
func (e *Edit) Rewind(ctx context.Context, p checkpoint.Savepoint) (RewindEffects, error) {
	saved, err := e.job.Saved(ctx, p)
	if err == nil {
		e.job.Verify(ctx, &saved, checkpoint.Checked{}, func(_ string, damage error) { err = errors.Join(err, damage) })
	}
	if err != nil {
		return RewindEffects{}, fmt.Errorf("savepoint %q: %w", p.Name, err)
	}
	e.After.Entries, e.After.Drops = saved.Entries, saved.Drops
	e.rewound = true
	e.abandonAfter(p, &saved)
	var how RewindEffects
	inOneProcess := saved.Sharding == e.Before.Sharding && saved.Sharding.Count == 0
	if inOneProcess && e.nothingRan(p, &saved) {
		e.After.Last, e.After.Intent = saved.Last, saved.Intent
		return how, nil
	}
	if inOneProcess || !e.noBatchSince(p, &saved) {
		how = e.repeating(&saved)
	}
	how.Shards = saved.Sharding.Count
	e.resumeFrom(saved.Last)
	return how, nil
}

// nothingRan reports whether the job has neither begun nor committed a batch since a savepoint.
func (e *Edit) nothingRan(p checkpoint.Savepoint, saved *checkpoint.Manifest) bool {
	return saved.Last == e.Before.Last && saved.PendingIntent().Stamp == e.Before.PendingIntent().Stamp || p.Reason == checkpoint.Undo && saved.Epoch == e.Before.Epoch
}

// noBatchSince is nothingRan for a savepoint of another generation, with which the job shares no
// epoch or run id.
func (e *Edit) noBatchSince(p checkpoint.Savepoint, saved *checkpoint.Manifest) bool {
	last := latestBatch(&e.Before)
	return saved.Intent == nil && saved.Last.ID == last.ID && (p.Reason == checkpoint.Undo || saved.Last.Time == last.Time)
}

func (e *Edit) repeating(saved *checkpoint.Manifest) RewindEffects {
	lossy := slices.DeleteFunc(e.Before.Names(checkpoint.Source), func(name string) bool {
		latest := e.Before.Entries[name].LatestTag()
		return latest == 0 || saved.Entries[name] != nil && saved.Entries[name].LatestTag() == latest && saved.Last == e.Before.Last
	})
	added := slices.DeleteFunc(e.Before.Names(checkpoint.Source), func(name string) bool {
		return saved.Entries[name] != nil || len(e.Before.Entries[name].Positions) == 0
	})
	return RewindEffects{Repeats: true, Lossy: lossy, Added: added}
}

// abandonAfter lists as abandoned the savepoints after p, and those that p had abandoned.
func (e *Edit) abandonAfter(p checkpoint.Savepoint, saved *checkpoint.Manifest) {
	e.After.Abandoned = nil
	at := slices.Index(e.Before.Savepoints, p)
	for i, other := range e.Before.Savepoints {
		if i > at || slices.Contains(saved.Abandoned, other.Name) {
			e.After.Abandoned = append(e.After.Abandoned, other.Name)
		}
	}
}

// Past returns the savepoints in the job's present history. It leaves out those that a rewind
// abandoned, and those that undo an edit.
func Past(m *checkpoint.Manifest) []checkpoint.Savepoint {
	return slices.DeleteFunc(slices.Clone(m.Savepoints), func(p checkpoint.Savepoint) bool {
		return p.Reason == checkpoint.Undo || slices.Contains(m.Abandoned, p.Name)
	})
}
