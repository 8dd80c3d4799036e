package checkpoint

import (
	"context"

	"github.com/weirstream/weir/state"
)

// capability finds an optional interface on a store, or else on the one that it wraps.
func capability[C any](ctx context.Context, store state.Store, job string) (C, bool) {
	if own, ok := store.(C); ok {
		return own, true
	}
	inner, ok := state.Unwrap(ctx, store, job).(C)
	return inner, ok
}

// check refuses a store whose server is set up so that it loses data.
func check(ctx context.Context, store state.Store, job string) error {
	if checker, ok := capability[state.Checker](ctx, store, job); ok {
		return checker.Check(ctx)
	}
	return nil
}

// CheckPersistence returns why a crash of the store's server would lose the
// checkpoint, or nil if it would not.
func (c *Checkpoint) CheckPersistence(ctx context.Context) error {
	if checker, ok := capability[state.PersistenceChecker](ctx, c.store, c.job); ok {
		return checker.CheckPersistence(ctx)
	}
	return nil
}
