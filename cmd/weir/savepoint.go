package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
)

func (a *app) savepointCommand() *cobra.Command {
	create := command("create NAME", "Keep the latest commit under a name.\n\nIt acts at once, and works while the job runs.", a.createSavepoint)
	create.Flags().Bool("execute", false, "has no effect, since a new savepoint needs no undoing")
	return parentCommand("savepoint", "Create, list or delete the points that a job can be rewound to.",
		create,
		command("list", "List the savepoints, oldest first.\n\nSavepoints share what has not changed, so their bytes do not add up.", a.listSavepoints),
		a.withExecute(command("delete NAME", "Delete a savepoint, which cannot be undone.", a.deleteSavepoint)))
}

func (a *app) createSavepoint(ctx context.Context, args []string) error {
	j, err := a.openToChange(ctx, false)
	if err != nil {
		return err
	}
	p, err := j.CreateSavepoint(ctx, args[0], a.now())
	if err != nil {
		return err
	}
	return a.printSavepoints(ctx, j, p)
}

func (a *app) listSavepoints(ctx context.Context, _ []string) error {
	j, err := a.open(ctx, false)
	if err != nil {
		return err
	}
	return a.printSavepoints(ctx, j, j.Manifest().Savepoints...)
}

func (a *app) printSavepoints(ctx context.Context, j job, points ...checkpoint.Savepoint) error {
	t := newTable("name", "reason", "time", "batch", "bytes")
	for _, p := range points {
		var bytes any
		if saved, err := j.Saved(ctx, p); err == nil {
			bytes = bytesOf(&saved)
		} else if ctx.Err() != nil {
			return err
		} else {
			a.note("savepoint %q cannot be read: %v", p.Name, err)
		}
		t.add(p.Name, string(p.Reason), timeCell(p.Taken), p.Batch, bytes)
	}
	return a.printTable(t)
}

func bytesOf(m *checkpoint.Manifest) (total size) {
	for _, e := range m.Entries {
		total += size(e.Bytes())
	}
	return total
}

func (a *app) deleteSavepoint(ctx context.Context, args []string) error {
	j, err := a.openToChange(ctx, false)
	if err != nil {
		return err
	}
	p, kept := j.AnySavepoint(args[0])
	if !kept {
		m := j.Manifest()
		_, err := savepointNamed(&m, args[0])
		return err
	}
	changes := newChanges()
	changes.add(p.Name, "savepoint", describe(p), nil)
	return a.conclude(j, outcome{Changes: changes}, func() (string, error) { return "", j.DeleteSavepoint(ctx, p.Name) })
}

func describe(p checkpoint.Savepoint) string {
	return fmt.Sprintf("batch %d, taken at %s", p.Batch, show(timeCell(p.Taken)))
}

func savepointNamed(m *checkpoint.Manifest, name string) (checkpoint.Savepoint, error) {
	p, found := m.Savepoint(name)
	if !found {
		return p, noSuchSavepoint(m, fmt.Sprintf("there is no savepoint %q", name))
	}
	return p, nil
}

func noSuchSavepoint(m *checkpoint.Manifest, problem string) error {
	if len(m.Savepoints) == 0 {
		return fmt.Errorf("%s; the job has none", problem)
	}
	t := newTable("name", "time", "batch")
	for _, p := range m.Savepoints {
		t.add(p.Name, timeCell(p.Taken), p.Batch)
	}
	return fmt.Errorf("%s; the job has these:\n%s", problem, t)
}
