package lsm

import (
	"context"

	"github.com/weirstream/weir/internal/lsm/sst"
)

// A Builder adds any number of rows to a tree, in bounded memory. A later row replaces an
// earlier one. It is not safe for concurrent use.
type Builder struct {
	Buffer sst.Buffer
	// Layers counts those that the builder has made by itself.
	Layers int

	tree *Tree
}

// NewBuilder returns a builder that adds to the tree.
func (t *Tree) NewBuilder() *Builder { return &Builder{tree: t} }

// Add copies a row, and makes a layer if enough have gathered.
func (b *Builder) Add(ctx context.Context, row *sst.Row) error {
	b.Buffer.Add(row)
	if b.Buffer.Bytes() < 2*b.tree.config.FileBytes/b.tree.config.Workers { // Each worker may have a builder.
		return nil
	}
	b.Layers++
	return b.Flush(ctx)
}

// Flush makes a layer of the rows that have gathered.
func (b *Builder) Flush(ctx context.Context) error { return b.tree.Add(ctx, &b.Buffer) }
