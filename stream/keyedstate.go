package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state/codec"
)

// keyedState is a value for each key that lasts from batch to batch. Its log
// has an entry for each change:
//
//	key, 0          the key was removed
//	key, 1, value   the key has this value
type keyedState[K comparable, S any] struct {
	job    *Job
	keys   *codec.Codec[K]
	values *codec.Codec[S]
	shards []*stateShard[K, S]
}

type stateShard[K comparable, S any] struct {
	*table.Table[K, cell[S]]
	changed []table.ID
}

type cell[S any] struct {
	value           S
	exists, changed bool
}

func newKeyedState[K comparable, S any](job *Job, site *engine.Site) *keyedState[K, S] {
	s := &keyedState[K, S]{job: job, keys: codecFor(job, site, codec.ForKey[K]), values: codecFor(job, site, codec.For[S])}
	s.shards = perShard(job, func() *stateShard[K, S] { return &stateShard[K, S]{Table: table.New[K, cell[S]](s.keys.Clone)} })
	job.store(&engine.Stored{
		Site:    site,
		Layout:  checkpoint.Layout{Kind: checkpoint.KeyedState, Key: s.keys.Schema, Value: s.values.Schema},
		Restore: s.restore,
	})
	return s
}

// set gives a key its state, or removes it at the end of the batch.
func (s *stateShard[K, S]) set(id table.ID, value S, exists bool) {
	c := s.At(id)
	if !c.changed {
		s.changed = append(s.changed, id)
	}
	*c = cell[S]{value, exists, true}
}

// updateState makes update produce a node's records and change the state.
func updateState[K comparable, S, U any](s *keyedState[K, S], site *engine.Site, result *node[U], update func(step *engine.Step, shard int, out *output[U])) {
	result.finishWith(site, func(step *engine.Step) {
		change := newDraft(step, len(s.shards), checkpoint.Forever)
		result.eachShard(step, func(step *engine.Step, shard int, out *output[U]) {
			update(step, shard, out)
			change.write(shard, func(w *codec.Writer) { s.write(w, s.shards[shard], change.snapshot) })
			s.settle(s.shards[shard])
		})
		keys := 0
		for _, shard := range s.shards {
			keys += shard.Len()
		}
		change.save(keys, 0)
	})
}

// settle ends a batch. It deletes the keys that were removed, and copies new
// values so that they share no memory with the batch's records.
func (s *keyedState[K, S]) settle(shard *stateShard[K, S]) {
	for _, id := range shard.changed {
		if c := shard.At(id); c.exists {
			c.value, c.changed = s.values.Clone(c.value), false
		} else {
			shard.Delete(id)
		}
	}
	shard.changed = shard.changed[:0]
}

func (s *keyedState[K, S]) write(w *codec.Writer, shard *stateShard[K, S], snapshot bool) {
	entry := func(id table.ID, c *cell[S]) {
		s.keys.Write(w, shard.Key(id))
		if w.Bool(c.exists); c.exists {
			s.values.Write(w, c.value)
		}
	}
	if !snapshot {
		for _, id := range shard.changed {
			entry(id, shard.At(id))
		}
		return
	}
	for id, c := range shard.All() {
		if c.exists {
			entry(id, c)
		}
	}
}

func (s *keyedState[K, S]) read(r *codec.Reader) (entry Pair[K, cell[S]]) {
	entry.Key = s.keys.Read(r)
	if entry.Value.exists = r.Bool(); entry.Value.exists {
		entry.Value.value = s.values.Read(r)
	}
	return entry
}

// restore applies a frame, in which no key occurs twice.
func (s *keyedState[K, S]) restore(frame checkpoint.Frame) error {
	return restoreByShard(s.job, frame, s.read, func(i int, entries []Pair[K, cell[S]]) {
		shard := s.shards[i]
		for j, id := range shard.Insert(table.KeysOf(entries)) {
			if *shard.At(id.Abs()) = entries[j].Value; !entries[j].Value.exists {
				shard.Delete(id.Abs())
			}
		}
	})
}

// restoreByShard reads a frame of pairs and passes each to its shard.
func restoreByShard[K comparable, V any](job *Job, frame checkpoint.Frame, read func(*codec.Reader) Pair[K, V], apply func(shard int, pairs []Pair[K, V])) error {
	router := newRouter[K, V](job)
	return readFrame(frame.Data, read, func(chunk []Pair[K, V]) { router.route(chunk, apply) })
}
