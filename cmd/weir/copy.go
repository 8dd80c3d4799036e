package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/state"
)

const copyHelp = `Copy a stopped job, with its savepoints, to another store.

The original stays as it is. Run the job from only one of the two afterwards.
A sharded job must have stopped between two batches.`

func (a *app) copyCommand() *cobra.Command {
	var to string
	var replace bool
	cmd := command("copy", copyHelp, func(ctx context.Context, _ []string) error {
		address := cmp.Or(to, a.getenv("WEIR_COPY_TO"))
		if address == "" {
			return errors.New("say where to copy to with --to or WEIR_COPY_TO: " + storeurl.Forms)
		}
		other, err := storeurl.Open(address)
		if err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		return a.copyTo(ctx, other, replace)
	})
	cmd.Flags().StringVar(&to, "to", "", "the other store's `URL` or folder; $WEIR_COPY_TO keeps a password out of sight")
	cmd.Flags().BoolVar(&replace, "replace", false, "replace the job that the other store has, even a damaged one; this cannot be undone")
	return a.withExecute(cmd)
}

func (a *app) copyTo(ctx context.Context, other state.Store, replace bool) error {
	j, err := a.openToChange(ctx, false)
	if err != nil {
		return err
	}
	if err := j.CheckCopy(ctx, other, replace); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	segments, err := j.Segments(ctx)
	if err != nil {
		return err
	}
	var total, done size
	for _, s := range segments {
		total += size(s.Bytes)
	}
	m := j.Manifest()
	changes := newChanges()
	progress := a.progress()
	changes.add(j.name, "in the other store", nil, fmt.Sprintf("batch %d, %s, %v", m.Last.ID, count(len(m.Savepoints), "savepoint"), total))
	return a.conclude(j, outcome{Changes: changes}, func() (string, error) {
		return "", j.Copy(ctx, other, replace, func(bytes int) {
			done += size(bytes)
			progress("copied %v of %v", done, total)
		})
	})
}
