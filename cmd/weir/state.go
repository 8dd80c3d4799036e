package main

import (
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
gives a row for each pane or session, and a join one for each value. Put --
before a key that starts with a hyphen.`

const dumpHelp = `Show all that is stored under a name.

That is keyed state with the start of each key's TTL and its timer, a window's
panes or sessions, a join's values, the records that wait for the watermark,
each partition's event time, or the saved records of a source that cannot read
them again. Keys are sorted, which for large state takes room in $TMPDIR. With
--json each row is a line of its own.`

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

// readState calls look with what is stored under a name. It may do so again, as [app.read] does.
func (a *app) readState(ctx context.Context, name string, look func(contents) error) error {
	return a.read(ctx, func(j job, m *checkpoint.Manifest) error {
		e := m.Entries[name]
		switch {
		case e == nil:
			return fmt.Errorf("nothing is stored under %q; the job has %s", name, list(slices.Sorted(maps.Keys(m.Entries)), "nothing"))
		case e.Layout.Kind == checkpoint.EventClock:
		case e.Layout.Value == nil, e.Layout.Kind == checkpoint.Source && !savesRecords(e):
			return fmt.Errorf("%q is a %s, which stores no keys or records; see `weir status` and `weir offsets`", name, e.Layout.Kind)
		}
		return look(contents{Entry: e, job: j, watermark: m.Last.Watermark, say: a.say})
	})
}

// dumpState prints nothing until it has read every row, so a read that starts again repeats none.
func (a *app) dumpState(ctx context.Context, args []string) error {
	var d *dump
	defer func() { d.close() }()
	err := a.readState(ctx, args[0], func(c contents) error {
		d.close()
		d = newDump(c.job.Scratch(), c.newTable(), a.json)
		return c.all(ctx, func(order []byte, row ...any) error { return d.add(ctx, order, row) })
	})
	if err != nil {
		return err
	}
	return d.print(ctx, a.stdout)
}

func (a *app) getState(ctx context.Context, args []string) error {
	name, key := args[0], args[1]
	var t *table
	err := a.readState(ctx, name, func(c contents) error {
		if c.Layout.Key == nil {
			return fmt.Errorf("%q holds %s, which have no keys; use `weir state dump`", name, c.noun())
		}
		t = c.newTable()
		err := c.ofKey(ctx, key, func(_ []byte, row ...any) error { t.add(row...); return nil })
		if err == nil && len(t.rows) == 0 {
			return fmt.Errorf("%q has no key %s; `weir state dump` shows its %s", name, show(key), count(c.Memo.Keys, "key"))
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.printTable(t)
}
