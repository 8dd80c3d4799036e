package main

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/admin"
)

const getHelp = `Show what is stored for one key.

KEY is taken literally if the keys are strings, and is JSON otherwise. A window
gives a row for each pane. Put -- before a key that starts with a hyphen.`

const dumpHelp = `Show all that is stored under a name.

That is keyed state with the start of each key's TTL and its timer, a window's
panes, or the saved records of a source that cannot read them again. Keys are
sorted. With --json each row is a line of its own.`

func (a *app) stateCommand() *cobra.Command {
	get := command("get NAME KEY", getHelp, a.getState)
	get.Example = "  weir state get totals alice\n" + `  weir state get by-shop '{"Shop": 7, "Item": "tea"}'`
	return parentCommand("state", "Show or drop what an operator stores.",
		a.withSavepoint(get),
		a.withSavepoint(command("dump NAME", dumpHelp, a.dumpState)),
		a.editCommand("drop NAME", "Discard an operator's state, or a source's positions and saved records.", a.dropState))
}

func (a *app) dropState(_ context.Context, e *admin.Edit, args []string) error {
	if err := e.Drop(args[0]); err != nil {
		return err
	}
	if e.Before.Entries[args[0]].Layout.Kind == checkpoint.Source {
		a.note("the source starts afresh, so state and sinks may get its records twice")
	}
	return nil
}

// largeState is the size from which reading an entry is announced, since it takes a while.
const largeState = 16 << 20

func (a *app) readContents(ctx context.Context, name string) (c contents, err error) {
	err = a.read(ctx, func(j job, m *checkpoint.Manifest) (err error) {
		c.Entry = m.Entries[name]
		switch {
		case c.Entry == nil:
			return fmt.Errorf("nothing is stored under %q; the job has %s", name, list(slices.Sorted(maps.Keys(m.Entries)), "nothing"))
		case c.Layout.Value == nil, c.Layout.Kind == checkpoint.Source && !savesRecords(c.Entry):
			return fmt.Errorf("%q is a %s, which stores no keys or records; see `weir status` and `weir offsets`", name, c.Layout.Kind)
		case c.Log.Bytes() >= largeState:
			a.say(fmt.Sprintf("reading %v", size(c.Log.Bytes())))
		}
		c.frames, err = j.Frames(ctx, c.Log)
		return err
	})
	return c, err
}

func (a *app) dumpState(ctx context.Context, args []string) error {
	c, err := a.readContents(ctx, args[0])
	if err != nil {
		return err
	}
	t := c.newTable()
	out := bufio.NewWriter(a.stdout)
	err = c.rows(nil, func(row ...any) error {
		if a.json {
			fmt.Fprintln(out, t.object(row)) // Flush reports any error.
		} else {
			t.add(row...)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if !a.json {
		fmt.Fprint(out, t)
	}
	return out.Flush()
}

func (a *app) getState(ctx context.Context, args []string) error {
	name, key := args[0], args[1]
	c, err := a.readContents(ctx, name)
	if err != nil {
		return err
	}
	if c.Layout.Key == nil {
		return fmt.Errorf("%q holds records, which have no keys; use `weir state dump`", name)
	}
	matches, err := keyMatcher(c.Layout.Key, key)
	if err != nil {
		return err
	}
	t := c.newTable()
	if err := c.rows(matches, func(row ...any) error { t.add(row...); return nil }); err != nil {
		return err
	}
	if len(t.rows) == 0 {
		return fmt.Errorf("%q has no key %s; `weir state dump` shows its %s", name, show(key), count(c.Log.Keys, "key"))
	}
	return a.printTable(t)
}
