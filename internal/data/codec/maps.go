package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// A mapCoder writes a map's entries in the order of their keys' bytes, so that
// equal maps have equal bytes.
type mapCoder struct {
	keys, values *coder
	// timeKeys is set if keys hold times. Two that differ only in the names of
	// their zones would be one when read back.
	timeKeys bool
	slots    sync.Pool
}

// A slot is the room that a mapCoder needs for one map. A map's entries are not
// addressable, so each passes through key and value.
type slot struct {
	key, value reflect.Value
	written    []writtenEntry
}

// A writtenEntry has the offsets of an entry in a writer's bytes.
type writtenEntry struct{ start, keyEnd, end int }

func (known coders) mapCoder(t reflect.Type) coder {
	key, _ := inspect(t.Key())
	m := &mapCoder{keys: known.of(t.Key()), values: known.of(t.Elem()), timeKeys: key.hasTime}
	m.slots.New = func() any { return &slot{key: reflect.New(t.Key()).Elem(), value: reflect.New(t.Elem()).Elem()} }
	return coder{m.write, m.read}
}

func (m *mapCoder) release(s *slot) {
	s.key.SetZero()
	s.value.SetZero()
	s.written = s.written[:0]
	m.slots.Put(s)
}

func (m *mapCoder) write(w *Writer, v reflect.Value) {
	s := m.slots.Get().(*slot)
	defer m.release(s)
	w.head(majorMap, uint64(v.Len()))
	for entries := v.MapRange(); w.Err == nil && entries.Next(); {
		s.key.SetIterKey(entries)
		s.value.SetIterValue(entries)
		start := len(w.Bytes)
		m.keys.write(w, s.key)
		keyEnd := len(w.Bytes)
		m.values.write(w, s.value)
		s.written = append(s.written, writtenEntry{start, keyEnd, len(w.Bytes)})
	}
	if len(s.written) > 1 && !sortEntries(w, s.written) && m.timeKeys {
		w.fail(fmt.Errorf("a %v has two keys that are the same time, so one would be lost; use times in UTC, or numbers such as UnixNano", v.Type()))
	}
}

// sortEntries puts the entries that end a writer's bytes in order, and reports
// whether their keys are distinct.
func sortEntries(w *Writer, entries []writtenEntry) (distinct bool) {
	start, end := entries[0].start, len(w.Bytes)
	key := func(e writtenEntry) []byte { return w.Bytes[e.start:e.keyEnd] }
	slices.SortFunc(entries, func(a, b writtenEntry) int { return bytes.Compare(key(a), key(b)) })
	distinct = true
	for i, e := range entries {
		distinct = distinct && (i == 0 || !bytes.Equal(key(entries[i-1]), key(e)))
		w.Bytes = append(w.Bytes, w.Bytes[e.start:e.end]...)
	}
	w.Bytes = append(w.Bytes[:start], w.Bytes[end:]...)
	return distinct
}

func (m *mapCoder) read(r *Reader, v reflect.Value) {
	s := m.slots.Get().(*slot)
	defer m.release(s)
	n := r.count(majorMap)
	v.Set(reflect.MakeMapWithSize(v.Type(), n))
	for ; n > 0 && r.Err == nil; n-- {
		m.keys.read(r, s.key)
		m.values.read(r, s.value)
		v.SetMapIndex(s.key, s.value)
		s.key.SetZero()
		s.value.SetZero()
	}
}
