package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
)

// The log of a keyed state has an entry for each change: the key, these flags,
// and the parts that they name. With neither, the key was removed.
const (
	hasValue = 1 << iota
	hasTimes
)

type stateEntry[S any] struct {
	cell  cell[S]
	times keyTimes
}

// write logs a shard's changes, or all of it.
func (s *keyedState[K, S]) write(w *codec.Writer, shard *stateShard[K, S], snapshot bool) {
	if !snapshot {
		for _, id := range shard.changed {
			s.writeEntry(w, shard, id)
		}
		return
	}
	for id := range shard.All() {
		if shard.holds(id) {
			s.writeEntry(w, shard, id)
		}
	}
}

func (s *keyedState[K, S]) writeEntry(w *codec.Writer, shard *stateShard[K, S], id table.ID) {
	c, times, flags := shard.At(id), shard.timesOf(id), uint64(0)
	if c.exists {
		flags |= hasValue
	}
	if times != (keyTimes{}) && shard.holds(id) {
		flags |= hasTimes
	}
	s.keys.Write(w, shard.Key(id))
	w.Uint(flags)
	if flags&hasValue != 0 {
		s.values.Write(w, c.value)
	}
	if flags&hasTimes != 0 {
		w.Int(times.touched)
		w.Int(times.timer)
	}
}

func (s *keyedState[K, S]) readEntry(r *codec.Reader) Pair[K, stateEntry[S]] {
	var entry stateEntry[S]
	key, flags := s.keys.Read(r), r.Uint()
	if flags&hasValue != 0 {
		entry.cell = cell[S]{value: s.values.Read(r), exists: true}
	}
	if flags&hasTimes != 0 {
		entry.times = keyTimes{touched: r.Int(), timer: r.Int()}
	}
	return Pair[K, stateEntry[S]]{key, entry}
}

// restore applies a frame, in which no key occurs twice.
func (s *keyedState[K, S]) restore(frame checkpoint.Frame) error {
	s.stored = true
	return restoreByShard(s.job, frame, s.readEntry, func(i int, entries []Pair[K, stateEntry[S]]) {
		shard := s.shards[i]
		for j, id := range shard.Insert(table.KeysOf(entries)) {
			id = id.Abs()
			*shard.At(id) = entries[j].Value.cell
			if shard.setTimes(id, entries[j].Value.times); !shard.holds(id) {
				shard.remove(id)
			}
		}
	})
}
