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
}

// Rewind restores the positions and state of a savepoint, having read it all.
func (e *Edit) Rewind(ctx context.Context, p Savepoint) (Rewinding, error) {
	saved, err := e.c.Saved(ctx, p)
	if err == nil {
		e.c.Verify(ctx, &saved, func(_ string, damage error) { err = errors.Join(err, damage) })
	}
	if err != nil {
		return Rewinding{}, fmt.Errorf("savepoint %q: %w", p.Name, err)
	}
	e.After.Entries, e.After.Drops = saved.Entries, saved.Drops
	e.abandonAfter(p, &saved)
	nothingRan := saved.Last == e.Before.Last && saved.intent().Stamp == e.Before.intent().Stamp
	if nothingRan || p.Reason == Undo && saved.Epoch == e.Before.Epoch {
		e.After.Last, e.After.Intent = saved.Last, saved.Intent
		return Rewinding{}, nil
	}
	lossy := slices.DeleteFunc(e.Before.Names(Source), func(name string) bool {
		latest := e.Before.Entries[name].Log.latest()
		return latest == 0 || saved.Entries[name] != nil && saved.Entries[name].Log.latest() == latest && saved.Last == e.Before.Last
	})
	added := slices.DeleteFunc(e.Before.Names(Source), func(name string) bool {
		return saved.Entries[name] != nil || len(e.Before.Entries[name].Positions) == 0
	})
	e.rebase(saved.Last)
	return Rewinding{Repeats: true, Lossy: lossy, Added: added}, nil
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
