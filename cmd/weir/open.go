package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/state"
)

func (a *app) store() (state.Store, error) {
	address := cmp.Or(a.address, a.getenv("WEIR_CHECKPOINT"))
	if address == "" {
		return nil, errors.New("say where the checkpoint is with --checkpoint or WEIR_CHECKPOINT: " + storeurl.Forms)
	}
	return storeurl.Open(address)
}

// A job is an opened job, with its name and the store that it was read from.
type job struct {
	*admin.Job
	name  string
	store state.Store
}

func (a *app) load(ctx context.Context, store state.Store, name string) (job, error) {
	c, err := admin.OpenJob(ctx, store, name, slog.New(noteHandler{a}))
	if err != nil {
		return job{}, fmt.Errorf("opening job %q: %w", name, err)
	}
	return job{c, name, store}, nil
}

// open returns the job that the flags name. The job must exist unless mayBeNew is set.
func (a *app) open(ctx context.Context, mayBeNew bool) (job, error) {
	store, err := a.store()
	if err != nil {
		return job{}, err
	}
	if a.job == "" {
		return job{}, noSuchJob(ctx, store, "name a job with --job or WEIR_JOB")
	}
	j, err := a.load(ctx, store, a.job)
	if err == nil && !j.Exists() && !mayBeNew {
		err = noSuchJob(ctx, store, fmt.Sprintf("there is no job %q", a.job))
	}
	return j, err
}

// openToChange is open for a command that must not be given one shard's name as the job's.
func (a *app) openToChange(ctx context.Context, mayBeNew bool) (job, error) {
	j, err := a.open(ctx, mayBeNew)
	if err != nil {
		return j, err
	}
	return j, j.CheckChange()
}

func noSuchJob(ctx context.Context, store state.Store, problem string) error {
	names, err := jobNames(ctx, store)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s; the store has %s", problem, list(names, "no jobs, so check its address"))
}

// jobNames returns the sorted names of a store's jobs, without those of their shards.
func jobNames(ctx context.Context, store state.Store) ([]string, error) {
	names, err := store.Jobs(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the jobs: %w", err)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		job, isShard := checkpoint.JobOf(name)
		_, hasRoot := slices.BinarySearch(names, job)
		return isShard && hasRoot
	}), nil
}

// withSavepoint adds the --savepoint flag to a command that calls [app.read].
func (a *app) withSavepoint(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&a.savepoint, "savepoint", "", "read the savepoint `NAME` in place of the latest commit")
	return cmd
}

const readAttempts = 5

// read calls look with the job's manifest, or with that of --savepoint. A running job may free a
// blob before look reads it, in which case look is called again with the newer manifest. If the
// shards are lost or disagree, look is still called, and read then returns that fault.
func (a *app) read(ctx context.Context, look func(job, *checkpoint.Manifest) error) error {
	j, err := a.open(ctx, false)
	for attempt := 1; err == nil; attempt++ {
		if err = a.readOnce(ctx, j, look); !errors.Is(err, checkpoint.ErrCorrupt) || !j.Changed(ctx) {
			break
		}
		if attempt == readAttempts {
			a.note("the job kept committing, so a missing blob may only have been replaced; " +
				"to be sure, run `weir savepoint create NAME` and then this command with --savepoint NAME")
			break
		}
		j, err = a.load(ctx, j.store, j.name)
	}
	if j.Job != nil && a.savepoint == "" {
		return errors.Join(err, j.Fault())
	}
	return err
}

func (a *app) readOnce(ctx context.Context, j job, look func(job, *checkpoint.Manifest) error) error {
	m := j.Manifest()
	if a.savepoint != "" {
		p, err := savepointNamed(&m, a.savepoint)
		if err != nil {
			return err
		}
		if m, err = j.Saved(ctx, p); err != nil {
			return fmt.Errorf("savepoint %q: %w", p.Name, err)
		}
	}
	return look(j, &m)
}
