package checkpoint

import (
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
)

// Frames returns the live frames of a log, in order.
func (c *Checkpoint) Frames(ctx context.Context, log Log) (frames []Frame, err error) {
	err = c.readFrames(ctx, log, func(f Frame) error {
		frames = append(frames, f)
		return nil
	})
	return frames, err
}

// each calls read until it has consumed the frame. A decoding error is reported as damage.
func (f Frame) each(read func(*codec.Reader)) error {
	r := codec.Reader{Bytes: f.Data}
	for r.More() {
		read(&r)
	}
	if r.Err != nil {
		return Corruptf("a frame cannot be decoded: %v", r.Err)
	}
	return nil
}

// Entries returns a codec for a keyed operator's log that needs none of the
// job's types. Keys and values stay encoded, for their schemas to decode.
func (l Layout) Entries() *entry.Codec[string, string] {
	return &entry.Codec[string, string]{Keys: l.Key.Raw(), Values: l.Value.Raw(), Bare: l.Kind == KeyedWindow}
}

// Latest replays the frames of a keyed log. For each tag in order, it calls take with the final
// state of every key. If wanted is not nil, only the keys that it accepts are included. The map is
// reused, so take must not keep it.
func Latest[K comparable, V any](c *entry.Codec[K, V], frames []Frame, wanted func(K) bool, take func(tag int64, states map[K]entry.State[V]) error) error {
	frames = slices.SortedStableFunc(slices.Values(frames), ByTag)
	states := map[K]entry.State[V]{}
	for i, frame := range frames {
		err := frame.each(func(r *codec.Reader) {
			if key, state := c.Read(r); state.Removed() {
				delete(states, key)
			} else if wanted == nil || wanted(key) {
				states[key] = state
			}
		})
		if err != nil {
			return err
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

// Verify reads every log of a manifest. It calls found for each entry, in order of name, with the
// damage in its log or nil.
func (c *Checkpoint) Verify(ctx context.Context, m *Manifest, found func(name string, damage error)) {
	for _, name := range slices.Sorted(maps.Keys(m.Entries)) {
		e := m.Entries[name]
		found(name, c.readFrames(ctx, e.Log, e.Layout.parse))
	}
}

// parse checks that a frame holds whole entries or records.
func (l Layout) parse(frame Frame) error {
	entries := l.Entries()
	if l.Key == nil {
		return frame.each(func(r *codec.Reader) { entries.Values.Read(r) })
	}
	return frame.each(func(r *codec.Reader) { entries.Read(r) })
}
