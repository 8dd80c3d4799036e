// Package entry is the layout of what keyed operators write in their logs.
package entry

import (
	"github.com/weirstream/weir/internal/data/codec"
)

// A State is what is stored for one key.
type State[V any] struct {
	Value  V
	Exists bool
	Times  Times
}

// Times are a key's times, each zero if it has none.
type Times struct {
	// Touched is when its TTL began. Storing that, and not its end, lets a new
	// TTL apply to old keys.
	Touched int64
	Timer   int64
}

// Removed reports whether the key has nothing left.
func (s State[V]) Removed() bool { return !s.Exists && s.Times.Timer == 0 }

// A Codec writes and reads the entries of one log.
type Codec[K comparable, V any] struct {
	Keys   *codec.Codec[K]
	Values *codec.Codec[V]
	// Bare is set for a window, whose entries are just a key and a value.
	Bare bool
}

// Any other entry is the key, these flags, and the parts that they name. With
// neither, the key was removed.
const (
	hasValue = 1 << iota
	hasTimes
)

// Write appends an entry.
func (c *Codec[K, V]) Write(w *codec.Writer, key K, s State[V]) {
	var flags uint64
	if s.Exists {
		flags |= hasValue
	}
	if s.Times != (Times{}) && !s.Removed() {
		flags |= hasTimes
	}
	c.Keys.Write(w, key)
	if !c.Bare {
		w.Uint(flags)
	}
	if flags&hasValue != 0 {
		c.Values.Write(w, s.Value)
	}
	if flags&hasTimes != 0 {
		w.Int(s.Times.Touched)
		w.Int(s.Times.Timer)
	}
}

// Read returns the next entry.
func (c *Codec[K, V]) Read(r *codec.Reader) (key K, s State[V]) {
	key, flags := c.Keys.Read(r), uint64(hasValue)
	if !c.Bare {
		flags = r.Uint()
	}
	if flags&hasValue != 0 {
		s.Value, s.Exists = c.Values.Read(r), true
	}
	if flags&hasTimes != 0 {
		s.Times = Times{Touched: r.Int(), Timer: r.Int()}
	}
	return key, s
}
