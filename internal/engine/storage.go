package engine

import (
	"context"
	"reflect"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/state"
)

// A storage is where a run keeps its progress: a checkpoint, or nowhere.
type storage interface {
	// isDurable reports whether a later run can go on from where this one ends.
	isDurable() bool

	// open waits until the run owns the storage, and returns what it holds.
	open(context.Context) (checkpoint.Manifest, error)
	// load restores the graph's state and the sources' positions. It is given the
	// batches that sinks have beyond the last commit, and returns all that must be repeated.
	load(ctx context.Context, ahead []checkpoint.Intent) (unfinished []checkpoint.Intent, _ error)
	// howToGiveUp names the commands that give up a batch which cannot be repeated.
	howToGiveUp() string
	// confirm returns an error unless the run is still the owner.
	confirm(context.Context) error

	// intend stores what a batch depends on, unless it has already done so.
	intend(context.Context, checkpoint.Intent) error
	// whileSavingWAL calls work, and saves the write-ahead log every interval until it
	// returns. Each intent saves the log too, but work may hold the next one up.
	whileSavingWAL(ctx context.Context, work func(context.Context) error) error
	needsSnapshot(name string, tag int64) bool
	commit(ctx context.Context, step *Step, inbox checkpoint.Position) error
	// cached returns the bytes of memory that the storage keeps.
	cached() int
	close(context.Context)
}

// keepsCheckpoint reports whether a job keeps a checkpoint in its store.
func keepsCheckpoint(ctx context.Context, config Config) bool {
	return state.Durable(state.Unwrap(ctx, config.Store, config.Name))
}

// volatile is the storage of a job that keeps no checkpoint.
type volatile struct{ run *Runner }

func (v volatile) open(context.Context) (checkpoint.Manifest, error) {
	if store := v.run.Store; store != nil && reflect.TypeOf(store) != reflect.TypeOf(state.Memory()) {
		v.run.Log.Warn("starting afresh, with no checkpoint, since the store wraps state.Memory(); a test that needs a checkpoint can wrap state.Fake()")
	} else {
		v.run.Log.Info("starting afresh, with no checkpoint")
	}
	return checkpoint.Manifest{Identity: checkpoint.RandomID(), Run: checkpoint.RandomID()}, nil
}

func (v volatile) commit(_ context.Context, step *Step, _ checkpoint.Position) error {
	for name, change := range step.changes {
		v.run.states.sizes[name] = Size{Keys: change.Keys}
	}
	return nil
}

func (volatile) whileSavingWAL(ctx context.Context, work func(context.Context) error) error {
	return work(ctx)
}

func (volatile) load(context.Context, []checkpoint.Intent) ([]checkpoint.Intent, error) {
	return nil, nil
}

func (volatile) isDurable() bool                                 { return false }
func (volatile) howToGiveUp() string                             { return "" }
func (volatile) confirm(context.Context) error                   { return nil }
func (volatile) intend(context.Context, checkpoint.Intent) error { return nil }
func (volatile) needsSnapshot(string, int64) bool                { return false }
func (volatile) cached() int                                     { return 0 }
func (volatile) close(context.Context)                           {}
