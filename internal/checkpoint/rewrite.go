package checkpoint

import (
	"cmp"
	"context"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
)

// A Rewrite calls add with each row, if any, that takes the place of one. It may change the row
// that it is given.
type Rewrite func(row *sst.Row, add func(*sst.Row)) error

func keepRow(row *sst.Row, add func(*sst.Row)) error {
	add(row)
	return nil
}

// Rows returns the rows of an entry of the manifest or of a savepoint. The caller must release
// them. Those of format version 1 are first sorted on the local disk.
func (c *Checkpoint) Rows(ctx context.Context, e *Entry) (*lsm.View, error) {
	return c.sortedRows(ctx, e, c.local.Scratch(c.log), keepRow)
}

// sortedRows is Rows with a say in where unsorted rows are sorted, and in how their keys are
// encoded first. A log may have one key in several encodings.
func (c *Checkpoint) sortedRows(ctx context.Context, e *Entry, scratch lsm.Config, rekey Rewrite) (*lsm.View, error) {
	stored := lsm.Open(c.local.on(c.segments), e.Rows)
	defer stored.Close()
	if len(e.Unsorted) == 0 {
		return stored.View(), nil
	}
	sorted := lsm.Open(scratch, lsm.Contents{Horizon: e.Rows.Horizon})
	defer sorted.Close()
	rows, view := sorted.NewBuilder(), stored.View()
	defer view.Release()
	add := into(ctx, rows, rekey)
	if err := cmp.Or(view.Scan(ctx, sst.Everything, add), c.readLog(ctx, e, add), rows.Flush(ctx)); err != nil {
		return nil, err
	}
	return sorted.View(), nil
}

// into returns a function that adds to a builder what a rewrite makes of a row.
func into(ctx context.Context, rows *lsm.Builder, rewrite Rewrite) func(*sst.Row) error {
	var failure error
	add := func(row *sst.Row) {
		if failure == nil {
			failure = rows.Add(ctx, row)
		}
	}
	return func(row *sst.Row) error {
		if err := rewrite(row, add); err != nil {
			return err
		}
		return failure
	}
}

// newTree returns an empty tree. Closing it before it is published lets a swap free its segments.
func (c *Checkpoint) newTree(horizon int64) *lsm.Tree {
	return lsm.Open(c.local.on(c.segments), lsm.Contents{Horizon: horizon})
}

// copyRows stores in a tree what a rewrite makes of those of an entry's rows that have some hashes.
// The entry is one that from can read. Rekey is as for sortedRows.
func (c *Checkpoint) copyRows(ctx context.Context, tree *lsm.Tree, from *Checkpoint, e *Entry, among shard.Hashes, rekey, rewrite Rewrite) error {
	view, err := from.sortedRows(ctx, e, c.local.on(c.segments), rekey)
	if err != nil {
		return err
	}
	defer view.Release()
	tags, err := view.Tags(ctx)
	if err != nil {
		return err
	}
	rows := tree.NewBuilder()
	add := into(ctx, rows, rewrite)
	done, size := 0, view.Size(sst.Everything)
	visit := func(row *sst.Row) error {
		if done++; done%(1<<16) == 0 {
			c.Rewriting(done, size.Rows)
		}
		return add(row)
	}
	for _, tag := range tags {
		if err := view.Scan(ctx, sst.SpanOf(tag, among), visit); err != nil {
			return err
		}
	}
	if err := rows.Flush(ctx); err != nil {
		return err
	}
	return lsm.Flush(ctx, tree)
}
