package engine

import (
	"context"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/state"
)

// A storage is where a run keeps its progress: a checkpoint, or nowhere.
type storage interface {
	// isDurable reports whether a later run can go on from where this one ends.
	isDurable() bool

	// open waits until the run owns the storage, and returns what it holds.
	open(context.Context) (checkpoint.Manifest, error)
	// load opens the graph's state and restores the sources' positions. It is given the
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
	commit(ctx context.Context, step *Step, inbox checkpoint.Position) error
	// close ends the run's ownership. Nothing may use the trees after closeTrees.
	close(context.Context)
	closeTrees()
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

func (v volatile) load(ctx context.Context, _ []checkpoint.Intent) ([]checkpoint.Intent, error) {
	scratch := v.run.states.local.Scratch(v.run.Log)
	return nil, v.run.states.open(ctx, func(string) (*lsm.Tree, checkpoint.Memo) { return lsm.Open(scratch, lsm.Contents{}), checkpoint.Memo{} })
}

// commit only lets finished merges give their disk space back.
func (v volatile) commit(ctx context.Context, _ *Step, _ checkpoint.Position) error {
	for _, state := range v.run.Graph.States {
		if err := state.Tree.Tidy(ctx); err != nil {
			return fmt.Errorf("%v: %w", state.Owner(), err)
		}
	}
	return nil
}

func (v volatile) closeTrees() {
	for _, state := range v.run.Graph.States {
		if state.Tree != nil {
			state.Tree.Close()
		}
	}
}

func (volatile) whileSavingWAL(ctx context.Context, work func(context.Context) error) error {
	return work(ctx)
}

func (volatile) isDurable() bool                                 { return false }
func (volatile) howToGiveUp() string                             { return "" }
func (volatile) confirm(context.Context) error                   { return nil }
func (volatile) intend(context.Context, checkpoint.Intent) error { return nil }
func (volatile) close(context.Context)                           {}
