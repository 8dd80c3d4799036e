package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Rewinding says what going back to a savepoint does beside that.
type Rewinding struct {
	// Repeats is set if sinks get the output since the savepoint again. It is
	// not if there has been none.
	Repeats bool
	// Lossy names the sources whose records since then cannot be read again.
	Lossy []string
	// Added names the sources that it does not know, which start as new ones do.
	Added []string
	// Shards is how many the job had then. It keeps as many as it has now.
	Shards int
}

// Rewind restores the positions and state of a savepoint, having read it all.
func (e *Edit) Rewind(ctx context.Context, p Savepoint) (Rewinding, error) {
	saved, err := e.job.Saved(ctx, p)
	if err == nil {
		e.job.Verify(ctx, &saved, func(_ string, damage error) { err = errors.Join(err, damage) })
	}
	if err != nil {
		return Rewinding{}, fmt.Errorf("savepoint %q: %w", p.Name, err)
	}
	e.After.Entries, e.After.Drops, e.rewound = saved.Entries, saved.Drops, true
	e.abandonAfter(p, &saved)
	how, inOneProcess := Rewinding{}, saved.Sharding == e.Before.Sharding && saved.Sharding.Count == 0
	if inOneProcess && e.nothingRan(p, &saved) {
		e.After.Last, e.After.Intent = saved.Last, saved.Intent
		return how, nil
	}
	if inOneProcess || !e.noBatchSince(p, &saved) {
		how = e.repeating(&saved)
	}
	how.Shards = saved.Sharding.Count
	e.rebase(saved.Last)
	return how, nil
}

func (e *Edit) nothingRan(p Savepoint, saved *Manifest) bool {
	return saved.Last == e.Before.Last && saved.intent().Stamp == e.Before.intent().Stamp || p.Reason == Undo && saved.Epoch == e.Before.Epoch
}

// noBatchSince is nothingRan across generations, which share no epoch or run.
func (e *Edit) noBatchSince(p Savepoint, saved *Manifest) bool {
	last := e.Before.highest()
	return saved.Intent == nil && saved.Last.ID == last.ID && (p.Reason == Undo || saved.Last.Time == last.Time)
}

func (e *Edit) repeating(saved *Manifest) Rewinding {
	lossy := slices.DeleteFunc(e.Before.Names(Source), func(name string) bool {
		latest := e.Before.Entries[name].Log.latest()
		return latest == 0 || saved.Entries[name] != nil && saved.Entries[name].Log.latest() == latest && saved.Last == e.Before.Last
	})
	added := slices.DeleteFunc(e.Before.Names(Source), func(name string) bool {
		return saved.Entries[name] != nil || len(e.Before.Entries[name].Positions) == 0
	})
	return Rewinding{Repeats: true, Lossy: lossy, Added: added}
}

func (e *Edit) abandonAfter(p Savepoint, saved *Manifest) {
	e.After.Abandoned = nil
	at := slices.Index(e.Before.Savepoints, p)
	for i, other := range e.Before.Savepoints {
		if i > at || slices.Contains(saved.Abandoned, other.Name) {
			e.After.Abandoned = append(e.After.Abandoned, other.Name)
		}
	}
}

// Past returns the savepoints that the job has come through: neither those that
// a rewind abandoned, nor what an edit replaced.
func (m *Manifest) Past() []Savepoint {
	return slices.DeleteFunc(slices.Clone(m.Savepoints), func(p Savepoint) bool { return p.Reason == Undo || slices.Contains(m.Abandoned, p.Name) })
}
