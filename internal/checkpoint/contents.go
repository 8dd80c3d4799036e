package checkpoint

import (
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
)

// Frames returns the live frames of a log, in order.
func (c *Checkpoint) Frames(ctx context.Context, log Log) ([]Frame, error) {
	return c.allFrames(ctx, log.Segments, log.Expired)
}

// Bytes returns the size of the log's segments.
func (l Log) Bytes() (n int) {
	for _, s := range l.Segments {
		n += s.Bytes
	}
	return n
}

// Entries returns a codec for a keyed operator's log that needs none of the
// job's types. Keys and values stay encoded, for their schemas to decode.
func (l Layout) Entries() *entry.Codec[string, string] {
	return &entry.Codec[string, string]{Keys: l.Key.Raw(), Values: l.Value.Raw(), Bare: l.Kind == KeyedWindow}
}

// Latest calls take for each tag of a keyed log, with what its keys hold in the
// end. Unless wanted is nil, it picks the keys. Take must not keep the map.
func Latest[K comparable, V any](c *entry.Codec[K, V], frames []Frame, wanted func(K) bool, take func(tag int64, states map[K]entry.State[V]) error) error {
	frames = slices.SortedStableFunc(slices.Values(frames), ByTag)
	states := map[K]entry.State[V]{}
	for i, frame := range frames {
		r := codec.Reader{Bytes: frame.Data}
		for r.More() {
			if key, state := c.Read(&r); state.Removed() {
				delete(states, key)
			} else if wanted == nil || wanted(key) {
				states[key] = state
			}
		}
		if r.Err != nil {
			return corrupt("a frame cannot be decoded: %v", r.Err)
		}
		if i+1 < len(frames) && frames[i+1].Tag == frame.Tag {
			continue
		}
		if err := take(frame.Tag, states); err != nil {
			return err
		}
		clear(states)
	}
	return nil
}

// Verify reads all that a manifest refers to. It calls found for each entry, in
// order of name, with whatever is wrong with it.
func (c *Checkpoint) Verify(ctx context.Context, m *Manifest, found func(name string, damage error)) {
	for _, name := range slices.Sorted(maps.Keys(m.Entries)) {
		e := m.Entries[name]
		found(name, c.readFrames(ctx, e.Log.Segments, e.Log.Expired, e.Layout.parse))
	}
}

// parse checks that a frame holds whole entries or records.
func (l Layout) parse(frame Frame) error {
	r, entries := codec.Reader{Bytes: frame.Data}, l.Entries()
	for r.More() {
		if l.Key != nil {
			entries.Read(&r)
		} else {
			entries.Values.Read(&r)
		}
	}
	if r.Err != nil {
		return corrupt("a frame cannot be decoded: %v", r.Err)
	}
	return nil
}
