package checkpoint

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/shard"
)

// seed replaces what a shard holds with its share of the root: its keys, and if
// it leads, the records that have none. It gets every position, so that its
// sources can tell a partition that is new from a topic that is.
func (c *Checkpoint) seed(ctx context.Context, root *Checkpoint, s shard.Shard) error {
	from := root.Manifest()
	var merged []Segment // into others, and so never published
	for name, e := range from.Entries {
		log, dropped, err := c.copyShare(ctx, root, e, s)
		if err != nil {
			return fmt.Errorf("taking the shard's share of %q: %w", name, err)
		}
		e.Log, merged = log, append(merged, dropped...)
	}
	return c.rearrange(ctx, func(m *Manifest) {
		m.Identity, m.Last, m.Intent, m.Drops, m.Entries = from.Identity, from.Last, nil, from.Drops, from.Entries
		m.Abandoned, m.Edited = from.Abandoned, from.Edited
		m.Sharding = Sharding{Count: s.Count, Generation: from.Sharding.Generation, IsShard: true, Index: s.Index}
	}, blobsOf(merged)...)
}

func (c *Checkpoint) copyShare(ctx context.Context, root *Checkpoint, e *Entry, s shard.Shard) (_ Log, merged []Segment, _ error) {
	log, keys := Log{Expired: e.Log.Expired}, e.Log.Keys
	if e.Layout.Key != nil {
		keys /= s.Count
	} else if !s.Leads() {
		return log, nil, nil
	}
	for _, segment := range e.Log.Segments {
		frames, err := root.allFrames(ctx, []Segment{segment}, log.Expired)
		if err == nil {
			_, err = e.Layout.keepShare(frames, s)
		}
		if err == nil {
			var dropped []Segment
			log, dropped, err = c.writeChange(ctx, log, Change{Frames: frames, Expired: log.Expired, Keys: keys})
			merged = append(merged, dropped...)
		}
		if c.recent.trim(); err != nil {
			return log, nil, err
		}
	}
	return log, merged, nil
}

// keepShare takes the keys of other shards out of frames, and counts them.
func (l Layout) keepShare(frames []Frame, s shard.Shard) (others int, _ error) {
	if l.Key == nil || s.Alone() {
		return 0, nil
	}
	entries := l.Entries()
	for i, frame := range frames {
		r, w := codec.Reader{Bytes: frame.Data}, codec.Writer{}
		for r.More() {
			if key, state := entries.Read(&r); s.OwnsKey([]byte(key)) {
				entries.Write(&w, key, state)
			} else {
				others++
			}
		}
		if r.Err != nil {
			return 0, corrupt("a frame cannot be decoded: %v", r.Err)
		}
		frames[i].Data = w.Bytes
	}
	return others, nil
}
