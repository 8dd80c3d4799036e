package stream

import (
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/state/codec"
)

// An entryCodec writes and reads the entries of a keyed operator's log.
type entryCodec[K, V any] struct {
	keys   *codec.Codec[K]
	values *codec.Codec[V]
}

func newEntryCodec[K comparable, V any](job *Job, site *engine.Site) entryCodec[K, V] {
	return entryCodec[K, V]{codecFor(job, site, codec.ForKey[K]), codecFor(job, site, codec.For[V])}
}

type stateEntry[V any] struct {
	value  V
	exists bool
	times  keyTimes
}

func (e stateEntry[V]) removed() bool { return !e.exists && e.times.timer == 0 }

// An entry of a keyed state is the key, these flags, and the parts that they
// name. With neither, the key was removed.
const (
	hasValue = 1 << iota
	hasTimes
)

func (c entryCodec[K, V]) writeState(w *codec.Writer, key K, e stateEntry[V]) {
	var flags uint64
	if e.exists {
		flags |= hasValue
	}
	if e.times != (keyTimes{}) && !e.removed() {
		flags |= hasTimes
	}
	c.keys.Write(w, key)
	w.Uint(flags)
	if flags&hasValue != 0 {
		c.values.Write(w, e.value)
	}
	if flags&hasTimes != 0 {
		w.Int(e.times.touched)
		w.Int(e.times.timer)
	}
}

func (c entryCodec[K, V]) readState(r *codec.Reader) (entry Pair[K, stateEntry[V]]) {
	entry.Key = c.keys.Read(r)
	flags, e := r.Uint(), &entry.Value
	if flags&hasValue != 0 {
		e.value, e.exists = c.values.Read(r), true
	}
	if flags&hasTimes != 0 {
		e.times = keyTimes{touched: r.Int(), timer: r.Int()}
	}
	return entry
}

// An entry of a keyed window is the key and its aggregate.
func (c entryCodec[K, V]) writePane(w *codec.Writer, key K, e stateEntry[V]) {
	c.keys.Write(w, key)
	c.values.Write(w, e.value)
}

func (c entryCodec[K, V]) readPane(r *codec.Reader) Pair[K, stateEntry[V]] {
	return Pair[K, stateEntry[V]]{c.keys.Read(r), stateEntry[V]{value: c.values.Read(r), exists: true}}
}
