package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint/admin"
	"github.com/weirstream/weir/internal/terminal"
)

// changing gives a command that changes something its flag.
func (a *app) changing(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.execute, "execute", false, "make the change; without it, only show it")
	return cmd
}

// A plan makes an edit say what a command asks for.
type plan func(ctx context.Context, e *admin.Edit, args []string) error

// editCommand returns a command that edits a job which exists.
func (a *app) editCommand(use, help string, plan plan) *cobra.Command {
	return a.changing(command(use, help, func(ctx context.Context, args []string) error {
		j, err := a.openToChange(ctx, false)
		if err != nil {
			return err
		}
		return a.change(ctx, j, plan, args)
	}))
}

// An outcome is the result of a command that takes --execute.
type outcome struct {
	Changes  *table `json:"changes"`
	Executed bool   `json:"executed"`
	// Undo is the savepoint that undoes the change.
	Undo string `json:"undo,omitempty"`
	// reverse is the command that undoes it, if a rewind to that savepoint would not.
	reverse string
}

// change is the way of every edit: it is planned, applied if --execute says so,
// and shown.
func (a *app) change(ctx context.Context, j job, plan plan, args []string) error {
	e := j.Edit()
	err := plan(ctx, e, args)
	if err == nil {
		err = e.Finish()
	}
	if errors.Is(err, admin.ErrPending) && ownerState(&e.Before, a.now()) == running {
		return admin.ErrRunning // its batch is only under way
	} else if err != nil {
		return err
	}
	result := outcome{Changes: differences(&e.Before, &e.After)}
	if len(result.Changes.rows) == 0 && e.Before.Lease <= 0 { // a job that may be running moves on
		return a.print(result, "Nothing to change.\n")
	}
	if was := e.Before.Sharding.Count; was != e.After.Sharding.Count {
		result.reverse = fmt.Sprintf("reshard --shards %d", was)
	}
	if e.Before.Sharding.Count > 0 && e.Before.Intent != nil && ownerState(&e.Before, a.now()) != running {
		a.note("the shards are not all between the same two batches, so no savepoint can undo this")
	}
	return a.conclude(j, result, func() (string, error) { return e.Apply(ctx, a.now()) })
}

// conclude calls apply unless this is a dry run, and prints the result. A change
// that fails prints none, so that it cannot be taken for done.
func (a *app) conclude(j job, result outcome, apply func() (undo string, err error)) (err error) {
	if !a.execute {
		if m := j.Manifest(); ownerState(&m, a.now()) == running {
			a.note("the job is running; stop it before you execute this")
		}
		return a.print(result, result.Changes.String()+"\nThis was a dry run. Add --execute to make the change.\n")
	}
	if result.Undo, err = apply(); err != nil {
		return err
	}
	result.Executed = true
	text := result.Changes.String() + "\nDone.\n"
	if result.Undo != "" {
		text = fmt.Sprintf("%s\nDone. To undo it:\n  %s\n", result.Changes, a.commandLine(cmp.Or(result.reverse, "rewind --to "+result.Undo)))
	}
	return a.print(result, text)
}

func (a *app) commandLine(command string) string {
	line := "weir " + command
	if strings.ContainsAny(a.address, "@?") { // it may hold a password
		line += " --checkpoint URL"
	} else if a.address != "" {
		line += " --checkpoint " + terminal.Quote(a.address)
	}
	return line + " --job " + terminal.Quote(a.job) + " --execute"
}

// object refuses a change that is being executed, and only warns in a dry run.
func (a *app) object(format string, args ...any) error {
	objection := fmt.Sprintf(format, args...)
	if a.execute {
		return errors.New(objection)
	}
	a.note("%s", objection)
	return nil
}
