package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/entry"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
)

// write logs a shard's changes, or all of it.
func (s *keyedState[K, S]) write(w *codec.Writer, shard *stateShard[K, S], snapshot bool) {
	for id := range changedOrAll(shard.Table, shard.changed, snapshot) {
		if c := shard.At(id); !snapshot || shard.holds(id) {
			s.codec.Write(w, shard.Key(id), entry.State[S]{Value: c.value, Exists: c.exists, Times: shard.timesOf(id)})
		}
	}
}

func (s *keyedState[K, S]) expect(keys int) {
	for _, shard := range s.shards {
		shard.Reserve(keys / len(s.shards))
	}
}

// restore applies a frame, in which no key occurs twice.
func (s *keyedState[K, S]) restore(frame checkpoint.Frame) error {
	s.stored = true
	return restoreByShard(s.job, frame, &s.codec, func(i int, entries []Pair[K, entry.State[S]]) {
		shard := s.shards[i]
		for j, id := range shard.Insert(table.KeysOf(entries)) {
			id, e := id.Abs(), entries[j].Value
			*shard.At(id) = cell[S]{value: e.Value, exists: e.Exists}
			if shard.setTimes(id, e.Times); e.Removed() {
				shard.remove(id)
			}
		}
	})
}
