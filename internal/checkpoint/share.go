package checkpoint

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/shard"
)

// takeShare replaces what a shard holds with its share of the root: the keys that it owns and, for
// the first shard, the records that have no key. Every shard gets every position, so that its
// sources can tell a new partition from a new topic.
func (c *Checkpoint) takeShare(ctx context.Context, root *Checkpoint, s shard.Shard) error {
	from := root.Manifest()
	var unused []Segment
	for name, e := range from.Entries {
		log, dropped, err := c.copyShare(ctx, root, e, s)
		if err != nil {
			return fmt.Errorf("taking the shard's share of %q: %w", name, err)
		}
		e.Log = log
		unused = append(unused, dropped...)
	}
	return c.publishEdit(ctx, Savepoint{}, func(m *Manifest) {
		m.SetContents(&from)
		m.Identity = from.Identity
		m.Intent = nil
		m.Sharding = Sharding{Count: s.Count, Generation: from.Sharding.Generation, IsShard: true, Index: s.Index}
	}, blobsOf(unused)...)
}

// copyShare writes a shard's share of one of the root's logs. It also returns the segments that it
// wrote and then merged into others, which are never published.
func (c *Checkpoint) copyShare(ctx context.Context, root *Checkpoint, e *Entry, s shard.Shard) (_ Log, unused []Segment, _ error) {
	log := Log{Expired: e.Log.Expired}
	keys := e.Log.Keys
	if e.Layout.Key != nil {
		keys /= s.Count
	} else if !s.Leads() {
		return log, nil, nil
	}
	for _, segment := range e.Log.Segments {
		frames, err := root.Frames(ctx, Log{Segments: []Segment{segment}, Expired: log.Expired})
		if err == nil {
			_, err = e.Layout.filterShare(frames, s)
		}
		if err == nil {
			var dropped []Segment
			log, dropped, err = c.writeChange(ctx, log, Change{Frames: frames, Expired: log.Expired, Keys: keys})
			unused = append(unused, dropped...)
		}
		c.recent.trim()
		if err != nil {
			return log, nil, err
		}
	}
	return log, unused, nil
}

// filterShare removes the keys of other shards from frames, and returns how many it removed.
func (l Layout) filterShare(frames []Frame, s shard.Shard) (removed int, _ error) {
	if l.Key == nil || s.Alone() {
		return 0, nil
	}
	entries := l.Entries()
	for i, frame := range frames {
		var w codec.Writer
		err := frame.each(func(r *codec.Reader) {
			if key, state := entries.Read(r); s.OwnsKey([]byte(key)) {
				entries.Write(&w, key, state)
			} else {
				removed++
			}
		})
		if err != nil {
			return 0, err
		}
		frames[i].Data = w.Bytes
	}
	return removed, nil
}
