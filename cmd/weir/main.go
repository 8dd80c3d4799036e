// Weir inspects and repairs a job's checkpoint. It works from the store alone,
// without the job's code. docs/operations.md is the runbook.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/internal/lsm/segment"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv, now: time.Now}
	os.Exit(a.run(ctx, os.Args[1:]))
}

// An app is one run of the tool. It holds the process's environment, and the flags that commands
// share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
	now            func() time.Time

	address, job, savepoint string
	json, execute           bool
	kafka                   kafkaFlags
}

// run returns the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		a.say("weir: interrupted; `weir status` shows where the job stands")
		return 130
	case errors.Is(err, segment.ErrDisk):
		problem, _, _ := strings.Cut(err.Error(), "; ") // The advice is for a job.
		a.say(fmt.Sprintf("weir: %s; make room in %s, or choose another folder with TMPDIR", problem, segment.DefaultFolder()))
		return 1
	default:
		a.say("weir: " + err.Error())
		return 1
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "weir",
		Long: `Weir inspects and repairs a job's checkpoint, without the job's code.

Commands that only read work while the job runs. A change is a dry run until
--execute, needs the job stopped, and first takes a savepoint that undoes it.`,
		Example: `  export WEIR_CHECKPOINT=redis://localhost:6379 WEIR_JOB=orders
  weir status
  weir rewind --to 20m
  weir rewind --to 20m --execute`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { a.job = cmp.Or(a.job, a.getenv("WEIR_JOB")) },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.address, "checkpoint", "", "the store's `URL` or folder; $WEIR_CHECKPOINT keeps a password out of sight")
	flags.StringVar(&a.job, "job", "", "the job's `NAME`, or $WEIR_JOB")
	flags.BoolVar(&a.json, "json", false, "print JSON in place of tables")
	root.Long += "\n\nThe store is " + storeurl.Forms + "."
	root.SetFlagErrorFunc(misuse)
	section(root, "Look:", a.jobsCommand(), a.statusCommand(), a.offsetsCommand(), a.stateCommand(), a.verifyCommand())
	section(root, "Save and go back:", a.savepointCommand(), a.rewindCommand(), a.copyCommand())
	section(root, "Scale:", a.reshardCommand())
	section(root, "Get a job past a refusal:", a.skipCommand(), a.intentCommand(), a.ledgerCommand(), a.clockCommand())
	return root
}

func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// command returns a command whose summary is the first line of help. It takes as many arguments as
// use names, or any number if use ends in "...]".
func command(use, help string, run func(ctx context.Context, args []string) error) *cobra.Command {
	short, _, _ := strings.Cut(help, "\n")
	return &cobra.Command{
		Use: use, Short: strings.TrimSuffix(short, "."), Long: help,
		Args: func(cmd *cobra.Command, args []string) error {
			wanted := strings.Fields(use)[1:]
			switch {
			case strings.HasSuffix(use, "...]"), len(args) == len(wanted):
				return nil
			case len(args) < len(wanted):
				return misuse(cmd, fmt.Errorf("%s is missing", wanted[len(args)]))
			}
			return misuse(cmd, fmt.Errorf("%q is not expected here", args[len(wanted)]))
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
	}
}

// parentCommand returns a command that only groups subcommands.
func parentCommand(name, help string, members ...*cobra.Command) *cobra.Command {
	cmd := command(name, help, nil)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(members...)
	return cmd
}

func required(cmd *cobra.Command, flags ...string) *cobra.Command {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	return cmd
}

func misuse(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}
