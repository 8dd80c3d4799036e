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

// withExecute adds the --execute flag to a command that changes something.
func (a *app) withExecute(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.execute, "execute", false, "make the change; without it, only show it")
	return cmd
}

// A plan adds to an edit the change that a command asks for.
type plan func(ctx context.Context, e *admin.Edit, args []string) error

// editCommand returns a command that edits an existing job.
func (a *app) editCommand(use, help string, plan plan) *cobra.Command {
	return a.withExecute(command(use, help, func(ctx context.Context, args []string) error {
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
	// reverse is the command that undoes the change, if a rewind to that savepoint would not.
	reverse string
}

// change plans an edit, applies it if --execute is set, and prints the differences.
func (a *app) change(ctx context.Context, j job, plan plan, args []string) error {
	e := j.Edit()
	err := plan(ctx, e, args)
	if err == nil {
		err = e.Finish()
	}
	if errors.Is(err, admin.ErrPending) && a.isRunning(&e.Before) {
		return admin.ErrRunning // The batch is in progress, and not stuck.
	}
	if err != nil {
		return err
	}
	result := outcome{Changes: differences(&e.Before, &e.After)}
	if len(result.Changes.rows) == 0 && e.Before.Lease <= 0 { // A running job's manifest may be out of date.
		return a.print(result, "Nothing to change.\n")
	}
	if was := e.Before.Sharding.Count; was != e.After.Sharding.Count {
		result.reverse = fmt.Sprintf("reshard --shards %d", was)
	}
	if e.Before.Sharding.Count > 0 && e.Before.Intent != nil && !a.isRunning(&e.Before) {
		a.note("the shards are not all between the same two batches, so no savepoint can undo this")
	}
	return a.conclude(j, result, func() (string, error) { return e.Apply(ctx, a.now()) })
}

// conclude calls apply unless this is a dry run, and prints the result. If apply fails it prints
// nothing, so that the change cannot be mistaken for done.
func (a *app) conclude(j job, result outcome, apply func() (undo string, err error)) (err error) {
	if !a.execute {
		if m := j.Manifest(); a.isRunning(&m) {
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
	if strings.ContainsAny(a.address, "@?") { // The address may hold a password.
		line += " --checkpoint URL"
	} else if a.address != "" {
		line += " --checkpoint " + terminal.Quote(a.address)
	}
	return line + " --job " + terminal.Quote(a.job) + " --execute"
}

// refuse returns an error if the change is being executed. In a dry run it only prints a note.
func (a *app) refuse(format string, args ...any) error {
	objection := fmt.Sprintf(format, args...)
	if a.execute {
		return errors.New(objection)
	}
	a.note("%s", objection)
	return nil
}
