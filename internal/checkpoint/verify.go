package checkpoint

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// Checked remembers the files that were found whole, so that one which several manifests share is
// read once.
type Checked map[lsm.StoredFile]bool

// Verify reads every segment of a manifest's entries, apart from those of files that are already
// checked. It calls found for each entry, in order of name, with the damage in it or nil.
func (c *Checkpoint) Verify(ctx context.Context, m *Manifest, checked Checked, found func(name string, damage error)) {
	for _, name := range slices.Sorted(maps.Keys(m.Entries)) {
		found(name, c.verify(ctx, m.Entries[name], checked))
	}
}

// verify goes on after a missing file, which a running job may have replaced. The rest are then
// checked by the time that the caller tries a later manifest.
func (c *Checkpoint) verify(ctx context.Context, e *Entry, checked Checked) (damage error) {
	check := e.Layout.rowChecker()
	for _, f := range e.shortLivedFirst() {
		if !checked[f] {
			err := c.verifyFile(ctx, f, check)
			checked[f], damage = err == nil, cmp.Or(damage, err)
		}
	}
	return cmp.Or(damage, c.readLog(ctx, e, check))
}

// verifyFile holds the file's segment in memory. That segment's checksum covers the parts of the file
// that are not rows.
func (c *Checkpoint) verifyFile(ctx context.Context, f lsm.StoredFile, check func(*sst.Row) error) error {
	data, err := c.segments.Download(ctx, f.Segment)
	if err != nil {
		return err
	}
	file := sst.NewFile(f.Summary, segment.InMemory(data), f.Offset, sst.NewBudget(0))
	rows := sst.Merge(sst.Everything, []sst.Blocks{file.Blocks(ctx, sst.Everything)})
	for rows.Next() {
		if err := check(&rows.Row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// rowChecker returns a function that checks that a row holds whole keys and values.
func (l Layout) rowChecker() func(*sst.Row) error {
	keys, values := l.Key.Raw(), l.Value.Raw()
	return func(row *sst.Row) error {
		key, value := codec.Reader{Bytes: row.Key}, codec.Reader{Bytes: row.Value}
		for key.More() {
			keys.Read(&key)
		}
		for value.More() {
			values.Read(&value)
		}
		if err := cmp.Or(key.Err, value.Err); err != nil {
			return segment.Corruptf("a row cannot be decoded: %v", err)
		}
		return nil
	}
}
