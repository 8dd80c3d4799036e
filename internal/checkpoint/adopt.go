package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
)

// started names an empty blob that every job writes. It tells a checkpoint that has lost its head
// from one that never existed.
const started = "started"

// Adopt makes the checkpoint hold exactly the entries that are claimed. It drops, upgrades, migrates
// and adds entries in one commit, so the earlier code can still run if it fails.
func (c *Checkpoint) Adopt(ctx context.Context, claims Claims) error {
	rewritten, entries := map[string]lsm.Contents{}, c.Manifest().Entries
	var dropped []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		if problem := claims.mismatch(name, e); problem != nil {
			dropped = append(dropped, name)
			if slices.Contains(claims.Drop, name) {
				c.log.Warn("dropping what the checkpoint holds", "name", name, "because", problem)
			}
		} else if plan, needed := claims.conversion(name, e); needed && e.HasRows() {
			tree := c.newTree(e.Rows.Horizon)
			defer tree.Close()
			if err := claims.guard(func() error { return c.migrate(ctx, tree, e, plan) }); err != nil {
				return fmt.Errorf("migrating %q: %w", name, err)
			}
			rewritten[name] = tree.Contents()
		}
	}
	if err := c.retry(ctx, func() error { return c.store.Put(ctx, c.job, started, []byte{}) }); err != nil {
		return err
	}
	return c.publishEdit(ctx, Savepoint{}, func(m *Manifest) { m.adopt(claims, dropped, rewritten) })
}

var (
	errKeysChanged = errors.New("it changes keys, which would leave them in the wrong shards; run `weir reshard --shards 0`, start the job once as one process, and reshard it again")
	errTagsChanged = fmt.Errorf("%w: a key's omitempty or omitzero tag has changed, which would send its records to a shard that lacks its state; "+
		"undo that, or run `weir reshard --shards 0`, start the job once as one process, and reshard it again", ErrIncompatible)
	errKeysMerged = errors.New("two keys become one, which would lose the state of either; keep them apart")
)

// A conversion is what an entry needs before the code can use it.
type conversion struct {
	// rekey and rewrite are as for copyRows.
	rekey, rewrite Rewrite
	// misplaced is the error to give if a key moves to another shard.
	misplaced error
}

func (c Claims) conversion(name string, e *Entry) (_ conversion, needed bool) {
	if m := c.migration(name, e); m != nil {
		return conversion{keepRow, m.Rewrite, errKeysChanged}, true
	}
	plan := conversion{keepRow, keepRow, errTagsChanged}
	rekey := c.Rekeys[name]
	rekeys := rekey != nil && c.Layouts[name].KeyTags != e.Layout.KeyTags
	if rekeys && len(e.Unsorted) > 0 {
		plan.rekey = rekey
	} else if rekeys {
		plan.rewrite = rekey
	}
	u, upgrades := c.upgrade(name, e)
	if upgrades {
		plan.rewrite = u.Rewrite
	}
	return plan, rekeys || upgrades || len(e.Unsorted) > 0
}

// migrate rewrites an entry into a tree, and checks that each key is still in its shard and still on its own.
func (c *Checkpoint) migrate(ctx context.Context, tree *lsm.Tree, e *Entry, plan conversion) error {
	sharding := c.Manifest().Sharding
	own := shard.Shard{Index: sharding.Index, Count: sharding.Count}
	var before, after keyCounter
	err := c.copyRows(ctx, tree, c, e, lsm.AllHashes, plan.rekey, func(row *sst.Row, add func(*sst.Row)) error {
		before.add(row)
		return plan.rewrite(row, add)
	})
	if err != nil {
		return err
	}
	view := tree.View()
	defer view.Release()
	err = view.Scan(ctx, sst.Everything, func(row *sst.Row) error {
		if len(row.Key) > 0 && !own.OwnsKey(row.Key) {
			return plan.misplaced
		}
		after.add(row)
		return nil
	})
	if err == nil && after.keys < before.keys {
		return errKeysMerged
	}
	return err
}

// A keyCounter counts the keys, for each tag, of rows that come in order.
type keyCounter struct {
	keys int
	tag  int64
	key  []byte
}

func (c *keyCounter) add(row *sst.Row) {
	if row.Tag != c.tag || !bytes.Equal(row.Key, c.key) {
		c.keys++
		c.tag, c.key = row.Tag, append(c.key[:0], row.Key...)
	}
}

func (m *Manifest) adopt(claims Claims, dropped []string, rewritten map[string]lsm.Contents) {
	m.Drops = claims.Drop
	for _, name := range dropped {
		m.DropEntry(name)
		delete(m.PendingIntent().Inputs, name)
	}
	for name, layout := range claims.Layouts {
		e := m.EnsureEntry(name, layout)
		e.Layout, e.Span = layout, nil
		if span, ok := claims.Spans[name]; ok {
			e.Span = &span
		}
		if rows, ok := rewritten[name]; ok {
			e.Rows, e.Unsorted = rows, nil
		}
	}
}
