package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
)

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
	c := shard.At(id)
	s.writeState(w, shard.Key(id), stateEntry[S]{c.value, c.exists, shard.timesOf(id)})
}

// restore applies a frame, in which no key occurs twice.
func (s *keyedState[K, S]) restore(frame checkpoint.Frame) error {
	s.stored = true
	return restoreByShard(s.job, frame, s.readState, func(i int, entries []Pair[K, stateEntry[S]]) {
		shard := s.shards[i]
		for j, id := range shard.Insert(table.KeysOf(entries)) {
			id, entry := id.Abs(), entries[j].Value
			*shard.At(id) = cell[S]{value: entry.value, exists: entry.exists}
			if shard.setTimes(id, entry.times); entry.removed() {
				shard.remove(id)
			}
		}
	})
}
