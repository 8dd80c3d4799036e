package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/checkpoint"
)

func (a *app) verifyCommand() *cobra.Command {
	const help = "Read all of the checkpoint and its savepoints, and check them.\n\nIt fails if any blob is missing or damaged, and says which savepoints are whole."
	return a.withSavepoint(command("verify", help, a.verify))
}

func (a *app) verify(ctx context.Context, _ []string) error {
	var v *verification
	checked := checkpoint.Checked{} // It outlasts an attempt, so that the next reads only what is new.
	err := a.read(ctx, func(j job, m *checkpoint.Manifest) error {
		v = &verification{job: j, checked: checked, progress: a.progress(), results: newTable("savepoint", "batch", "bytes", "result", "damage")}
		return v.all(ctx, m, a.savepoint)
	})
	if v == nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(a.printTable(v.results), err)
}

type verification struct {
	job
	checked        checkpoint.Checked
	progress       func(string, ...any)
	results        *table
	whole, damaged []string // the names of savepoints
}

// all checks a manifest and its savepoints. If only is set, m is that savepoint's manifest, and
// nothing else is checked.
func (v *verification) all(ctx context.Context, m *checkpoint.Manifest, only string) error {
	if only != "" {
		return v.report(only, m.Last.ID, m, v.damageIn(ctx, only, m))
	}
	const latest = "(latest commit)"
	broken := v.report(latest, m.Last.ID, m, v.damageIn(ctx, latest, m))
	for _, p := range m.Savepoints {
		v.savepoint(ctx, p)
	}
	switch {
	case broken != nil && len(v.whole) == 0:
		return fmt.Errorf("%w, and no savepoint is whole; put a backup in its place, or discard what is damaged with `weir state drop`", broken)
	case broken != nil:
		return fmt.Errorf("%w; go back with `weir rewind --to NAME` to a savepoint that is whole: %s", broken, list(v.whole, ""))
	case len(v.damaged) > 0:
		return fmt.Errorf("%w, but only in savepoints; remove %s with `weir savepoint delete` (whole: %s)",
			checkpoint.ErrCorrupt, list(v.damaged, ""), list(v.whole, "none"))
	}
	return nil
}

func (v *verification) savepoint(ctx context.Context, p checkpoint.Savepoint) {
	saved, err := v.Saved(ctx, p)
	damage := v.damageIn(ctx, p.Name, &saved)
	if err != nil {
		damage = append(damage, cause(err))
	}
	if v.report(p.Name, p.Batch, &saved, damage) == nil {
		v.whole = append(v.whole, p.Name)
	} else {
		v.damaged = append(v.damaged, p.Name)
	}
}

func (v *verification) damageIn(ctx context.Context, label string, m *checkpoint.Manifest) (damage []string) {
	v.Verify(ctx, m, v.checked, func(name string, err error) {
		v.progress("checked %q in %s", name, label)
		if err != nil {
			damage = append(damage, fmt.Sprintf("%q: %s", name, cause(err)))
		}
	})
	return damage
}

// report adds a row, and returns ErrCorrupt if there is damage.
func (v *verification) report(label string, batch int64, m *checkpoint.Manifest, damage []string) error {
	if damage == nil {
		v.results.add(label, batch, bytesOf(m), "whole", nil)
		return nil
	}
	v.results.add(label, batch, bytesOf(m), "damaged", strings.Join(damage, "; "))
	return checkpoint.ErrCorrupt
}

// cause returns an error's text without its advice, which would be to run this command.
func cause(err error) string {
	text, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), checkpoint.ErrCorrupt.Error()+": "), "; ")
	return text
}
