package checkpoint

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/shard"
)

// takeShare replaces what a shard holds with its share of the root: the keys that it owns and, for
// the first shard, the records that have no key. Every shard gets every position, so that its
// sources can tell a new partition from a new topic.
func (c *Checkpoint) takeShare(ctx context.Context, root *Checkpoint, s shard.Shard) error {
	from := root.Manifest()
	for name, e := range from.Entries {
		tree := c.newTree(e.Rows.Horizon)
		defer tree.Close()
		if err := c.copyRows(ctx, tree, root, e, s.Hashes(), keepRow, keepRow); err != nil { // The hash of no key is zero.
			return fmt.Errorf("taking the shard's share of %q: %w", name, err)
		}
		e.Rows, e.Unsorted = tree.Contents(), nil
		if e.Layout.Key != nil {
			e.Memo.Keys /= s.Count
		} else if !s.Leads() {
			e.Memo.Keys = 0
		}
	}
	return c.publishEdit(ctx, Savepoint{}, func(m *Manifest) {
		m.SetContents(&from)
		m.Identity = from.Identity
		m.Intent = nil
		m.Sharding = Sharding{Count: s.Count, Generation: from.Sharding.Generation, IsShard: true, Index: s.Index}
	})
}
