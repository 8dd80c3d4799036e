package main

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
)

// contents are an entry with the frames of its log.
type contents struct {
	*checkpoint.Entry
	frames []checkpoint.Frame
}

// savesRecords reports whether a source has ever used its write-ahead log.
func savesRecords(source *checkpoint.Entry) bool {
	return len(source.Log.Segments) > 0 || source.Log.Expired > 0
}

// newTable returns a table with the columns of [contents.rows].
func (c contents) newTable() *table {
	switch c.Layout.Kind {
	case checkpoint.KeyedState:
		return newTable("key", "ttl_start", "timer", "value")
	case checkpoint.KeyedWindow:
		return newTable("pane_end", "key", "value")
	case checkpoint.RecordWindow:
		return newTable("pane_end", "record")
	}
	return newTable("partition", "offset", "record") // These are what `weir skip` takes.
}

// rows emits records in the order in which they arrived. For a keyed operator, it emits the wanted
// keys, sorted by pane and then by key.
func (c contents) rows(wanted func(key any) bool, emit func(row ...any) error) error {
	if c.Layout.Key == nil {
		return c.records(emit)
	}
	pick := func(encoded string) bool {
		if wanted == nil {
			return true
		}
		key, err := decode(c.Layout.Key, encoded)
		return err != nil || wanted(key) // The error is reported by sortedKeys.
	}
	return checkpoint.Latest(c.Layout.Entries(), c.frames, pick, func(tag int64, states map[string]entry.State[string]) error {
		keys, err := c.sortedKeys(states)
		for i := 0; err == nil && i < len(keys); i++ {
			err = c.keyRow(tag, keys[i].plain, states[keys[i].encoded], emit)
		}
		return err
	})
}

type storedKey struct {
	encoded string
	plain   any
	text    string
}

func (c contents) sortedKeys(states map[string]entry.State[string]) (keys []storedKey, _ error) {
	for encoded := range states {
		key, err := decode(c.Layout.Key, encoded)
		if err != nil {
			return nil, err
		}
		keys = append(keys, storedKey{encoded, key, keyText(key)})
	}
	slices.SortFunc(keys, func(a, b storedKey) int {
		if _, isText := a.plain.(string); isText {
			return cmp.Compare(a.text, b.text)
		}
		return cmp.Or(compareAs[int64](a, b), compareAs[uint64](a, b), compareAs[float64](a, b), cmp.Compare(a.text, b.text))
	})
	return keys, nil
}

// compareAs compares two keys of type N. Keys of any other type compare as equal.
func compareAs[N cmp.Ordered](a, b storedKey) int {
	x, _ := a.plain.(N)
	y, _ := b.plain.(N)
	return cmp.Compare(x, y)
}

func (c contents) keyRow(tag int64, key any, s entry.State[string], emit func(...any) error) (err error) {
	var value any
	if s.Exists { // Otherwise the key has only a timer.
		if value, err = decode(c.Layout.Value, s.Value); err != nil {
			return err
		}
	}
	if c.Layout.Kind == checkpoint.KeyedWindow {
		return emit(timeCell(tag), key, value)
	}
	return emit(key, timeCell(s.Times.Touched), timeCell(s.Times.Timer), value)
}

func (c contents) records(emit func(...any) error) error {
	raw := c.Layout.Value.Raw()
	for _, frame := range c.frames {
		r := codec.Reader{Bytes: frame.Data}
		for offset := 0; r.More(); offset++ {
			record, err := decode(c.Layout.Value, raw.Read(&r))
			if err = cmp.Or(r.Err, err); err == nil {
				err = emit(c.recordRow(frame.Tag, offset, record)...)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c contents) recordRow(tag int64, offset int, record any) []any {
	if c.Layout.Kind == checkpoint.RecordWindow {
		return []any{timeCell(tag), record}
	}
	return []any{checkpoint.SavedBlock(tag), offset, record}
}
