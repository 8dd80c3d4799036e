package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
)

func (a *app) intentCommand() *cobra.Command {
	return parentCommand("intent", "Give up a batch that cannot be finished.\n\nA job records each batch's input before any output, and repeats that batch after\na crash. weir status shows it.",
		a.editCommand("drop", "Give up the unfinished batch, and read its input again.", a.dropIntent),
		a.editCommand("skip", "Give up the unfinished batch, and pass over its input.", a.skipIntent))
}

func (a *app) dropIntent(_ context.Context, e *admin.Edit, _ []string) error {
	if err := e.DropIntent(); err != nil {
		return err
	}
	a.note("a sink that had taken batch %d gets its records twice", e.Before.Intent.Stamp.ID)
	return nil
}

func (a *app) skipIntent(_ context.Context, e *admin.Edit, _ []string) error {
	if err := e.SkipIntent(); err != nil {
		return err
	}
	a.note("state never sees the records of batch %d, and a sink that had not taken it gets neither those nor its windows; `weir skip` passes over single records", e.Before.Intent.Stamp.ID)
	return nil
}

func (a *app) ledgerCommand() *cobra.Command {
	const help = `Have the next run write to sinks whatever their ledgers say.

Name only the sinks that disagree. A job with one transactional sink needs no name.`
	return parentCommand("ledger", "Override a sink that disagrees with the checkpoint.", a.editCommand("reset [SINK...]", help, a.resetLedgers))
}

func (a *app) resetLedgers(_ context.Context, e *admin.Edit, sinks []string) error {
	known := e.Before.Names(checkpoint.Sink)
	if len(sinks) == 0 && len(known) > 1 {
		return fmt.Errorf("name the sink in the job's error, since resetting one that agrees may repeat its output; the job has %s", list(known, ""))
	}
	if len(sinks) == 0 {
		sinks = known
	}
	if len(sinks) == 0 {
		return errors.New("the checkpoint knows of no transactional sink; name the one in the job's error, as in `weir ledger reset SINK`")
	}
	for _, sink := range sinks {
		if err := e.ResetLedger(sink); err != nil {
			return err
		}
		if e.Before.Entries[sink] == nil {
			a.note("the checkpoint does not know a sink %q (it knows %s), so check the spelling", sink, list(known, "none"))
		}
	}
	a.note("output that a sink has lost stays lost, and output that it has beyond batch %d is written twice", e.Before.Last.ID)
	return nil
}

func (a *app) clockCommand() *cobra.Command {
	const help = `Bring batch time back to this machine's clock.

Open windows, TTLs and timers move with it, so each has as long to go as it had.`
	return parentCommand("clock", "Mend batch times that are ahead after a clock jumped.",
		a.editCommand("reset", help, func(_ context.Context, e *admin.Edit, _ []string) error {
			return e.ResetClock(a.now())
		}))
}
