package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// Local is what a process may spend on the trees of a checkpoint.
type Local struct {
	Cache segment.Cache
	// These are as in [lsm.Config].
	Indexes            *sst.Budget
	FileBytes, Workers int
}

// defaultLocal suits a tool, which reads each file about once.
func defaultLocal() Local {
	return Local{Cache: segment.Cache{SmallBytes: 128 << 10, SpareBytes: 32 << 20}, Indexes: sst.NewBudget(32 << 20), FileBytes: 8 << 20, Workers: 1}
}

// Scratch returns the settings of trees that are on the local disk alone.
func (l Local) Scratch(log *slog.Logger) lsm.Config {
	l.Cache.Folder = cmp.Or(l.Cache.Folder, segment.DefaultFolder())
	return l.on(segment.NewStore(segment.Config{Log: log}, l.Cache))
}

func (l Local) on(segments *segment.Store) lsm.Config {
	return lsm.Config{Segments: segments, Indexes: l.Indexes, FileBytes: l.FileBytes, Workers: l.Workers}
}

// SetLocal must come before any rows are read or written.
func (c *Checkpoint) SetLocal(local Local) {
	c.local = local
	c.segments.SetCache(local.Cache)
}

// Tree returns the rows of an entry that has been adopted. What is added to the tree is published
// by the next change of that entry.
func (c *Checkpoint) Tree(name string) *lsm.Tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trees[name] == nil {
		c.trees[name] = lsm.Open(c.local.on(c.segments), c.manifest.Entries[name].Rows)
	}
	return c.trees[name]
}

// Close closes the trees. No entry may be changed afterwards.
func (c *Checkpoint) Close() {
	c.mu.Lock()
	trees := slices.Collect(maps.Values(c.trees))
	c.mu.Unlock()
	for _, tree := range trees {
		tree.Close()
	}
}

// A Frame is one row of a source's write-ahead log: some encoded records, and their number in the log.
type Frame struct {
	Tag  int64
	Data []byte
}

// Read calls read with each frame of a write-ahead log, in order.
func (c *Checkpoint) Read(ctx context.Context, name string, read func(Frame) error) error {
	view := c.Tree(name).View()
	defer view.Release()
	return view.Scan(ctx, sst.Everything, func(row *sst.Row) error { return read(Frame{row.Tag, bytes.Clone(row.Value)}) })
}

// A Change is what one swap does to an entry, besides publishing its tree.
type Change struct {
	// Frames are added to the tree, and those with tags up to Expired are dropped.
	Frames  []Frame
	Expired int64
	// Memo and EventTimes, unless they are nil, replace the entry's.
	Memo       *Memo
	EventTimes map[string]map[string]int64
}

func (change Change) applyTo(e *Entry, rows lsm.Contents) {
	e.Rows = rows
	if change.Memo != nil {
		e.Memo = *change.Memo
	}
	if change.EventTimes != nil {
		e.EventTimes = change.EventTimes
	}
}

// flush stores the trees that some changes are for, and returns their contents.
func (c *Checkpoint) flush(ctx context.Context, changes map[string]Change) (map[string]lsm.Contents, error) {
	names := slices.Sorted(maps.Keys(changes))
	trees := make([]*lsm.Tree, len(names))
	for i, name := range names {
		trees[i] = c.Tree(name)
		if err := changes[name].addTo(ctx, trees[i]); err != nil {
			return nil, fmt.Errorf("saving %q: %w", name, err)
		}
	}
	if err := lsm.Flush(ctx, trees...); err != nil {
		return nil, err
	}
	contents := make(map[string]lsm.Contents, len(names))
	for i, name := range names {
		contents[name] = trees[i].Contents()
	}
	return contents, nil
}

func (change Change) addTo(ctx context.Context, tree *lsm.Tree) error {
	tree.Expire(change.Expired)
	if len(change.Frames) == 0 {
		return tree.Tidy(ctx)
	}
	rows := tree.NewBuilder()
	for _, frame := range change.Frames {
		if err := rows.Add(ctx, &sst.Row{Tag: frame.Tag, Value: frame.Data}); err != nil {
			return err
		}
	}
	return rows.Flush(ctx)
}
