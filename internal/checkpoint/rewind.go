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
	// not for the undoing of an edit that no run has seen.
	Repeats bool
	// Lossy names the sources whose records since then cannot be read again.
	Lossy []string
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
	if p.Reason == Undo && saved.Epoch == e.Before.Epoch {
		e.After.Last, e.After.Intent = saved.Last, saved.Intent
		return Rewinding{}, nil
	}
	lossy := slices.DeleteFunc(e.Before.Names(Source), func(name string) bool {
		latest := e.Before.Entries[name].Log.latest()
		return latest == 0 || saved.Entries[name] != nil && saved.Entries[name].Log.latest() == latest && saved.Last == e.Before.Last
	})
	e.rebase(saved.Last)
	return Rewinding{Repeats: true, Lossy: lossy}, nil
}
