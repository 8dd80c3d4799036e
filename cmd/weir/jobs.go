package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
)

func (a *app) jobsCommand() *cobra.Command {
	return command("jobs", "List the jobs in a store.", a.listJobs)
}

// listJobs lists every job, even one that cannot be opened, and then returns any errors.
func (a *app) listJobs(ctx context.Context, _ []string) error {
	store, err := a.store()
	if err != nil {
		return err
	}
	names, err := jobNames(ctx, store)
	if err != nil {
		return err
	}
	t := newTable("job", "state", "batch", "batch_time", "owner", "shards")
	var failures error
	for _, name := range names {
		j, err := a.load(ctx, store, name)
		if err != nil {
			failures = errors.Join(failures, err)
			t.add(name, "unreadable", nil, nil, nil, nil)
			continue
		}
		m := j.Manifest()
		if fault := j.Fault(); fault != nil {
			failures = errors.Join(failures, fmt.Errorf("job %q: %w", name, fault))
		}
		t.add(name, ownerState(&m, a.now()), m.Last.ID, timeCell(m.Last.Time), orNil(m.Owner), orNil(m.Sharding.Count))
	}
	return errors.Join(a.printTable(t), failures)
}

func orNil[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

const running, stopped, silent = "running", "stopped", "silent"

// ownerState compares the owner's clock with this machine's, so it is only fit for display. A
// change does not rely on it, and watches the lease instead.
func ownerState(m *checkpoint.Manifest, now time.Time) string {
	switch {
	case m.Lease <= 0:
		return stopped
	case now.Sub(time.Unix(0, m.Swapped)) > m.Lease:
		return silent
	}
	return running
}

func (a *app) isRunning(m *checkpoint.Manifest) bool { return ownerState(m, a.now()) == running }
