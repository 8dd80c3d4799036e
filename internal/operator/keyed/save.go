package keyed

import (
	"unsafe"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/operator/keyed/timerqueue"
	"github.com/weirstream/weir/internal/operator/stored"
)

// save adds what has changed in memory to the tree.
func (s *State[K, S]) save(step *engine.Step) {
	if s.published != nil {
		s.published.noteChanges(step)
	}
	all := s.store.Writes(step) && s.hasMostlyChanged()
	s.eachStripe(step, func(lane *worker.Lane, stripe *stripe[K, S]) {
		if all {
			s.writeAll(s.store.Writer(step, lane), stripe)
		} else if s.store.Writes(step) {
			s.writeChanged(s.store.Writer(step, lane), stripe)
		}
		if s.passing > 0 {
			s.forget(stripe)
		} else {
			s.settle(stripe)
		}
	})
	if all {
		s.store.SaveAll(step)
	} else {
		s.store.Save(step)
	}
	if s.passing == 1 {
		s.replaceStripes(s.newStripe)
	}
	s.passing = max(s.passing-1, 0)
}

// hasMostlyChanged reports whether writing every key would cost less than merging the changes in.
// For a few keys it would not, since each commit would then have a blob to delete.
func (s *State[K, S]) hasMostlyChanged() bool {
	const fewKeys = 256
	changed, keys := 0, 0
	for _, stripe := range s.stripes {
		changed, keys = changed+len(stripe.changed), keys+stripe.Index.Len()
	}
	return s.store.Complete && !s.hasSubs() && keys > fewKeys && 3*changed > 2*keys
}

func (s *State[K, S]) writeChanged(out *stored.Writer, stripe *stripe[K, S]) {
	for _, id := range stripe.changed {
		s.write(out, stripe, id, false)
	}
}

func (s *State[K, S]) writeAll(out *stored.Writer, stripe *stripe[K, S]) {
	for id := range stripe.Index.All() {
		s.write(out, stripe, id, true)
	}
}

func (s *State[K, S]) write(out *stored.Writer, stripe *stripe[K, S], id table.ID, all bool) {
	stored.WriteKey(out.Key(), s.keys, stripe.Table, id)
	s.shape.write(out, stripe.At(id), stripe.timesOf(id), all)
}

// settle deletes the keys that have nothing left, and copies new values so that
// they share no memory with the batch's records.
func (s *State[K, S]) settle(stripe *stripe[K, S]) {
	copies := s.values == nil || s.values.Untyped.Refers()
	for _, id := range stripe.changed {
		c := stripe.At(id)
		c.changed = false
		if !c.exists {
			c.value = *new(S)
		} else if copies {
			s.shape.settle(&c.value)
		}
		s.schedule(stripe, id)
		if !stripe.holds(id) {
			stripe.setTimes(id, times{})
			stripe.Index.Delete(id)
		}
	}
	stripe.changed = stripe.changed[:0]
}

// forget empties a stripe whose changes have been written, and keeps its memory for the next keys.
func (s *State[K, S]) forget(stripe *stripe[K, S]) {
	left := stripe.Index.Len()
	for _, id := range stripe.changed {
		if !stripe.holds(id) {
			left--
		}
	}
	s.cold.Add(int64(left))
	stripe.Index.Reset()
	clear(stripe.times)
	stripe.changed, stripe.times, stripe.queue = stripe.changed[:0], stripe.times[:0], timerqueue.Queue{}
}

// memory leaves out tables that keys only pass through, which are a part of the batch.
func (s *State[K, S]) memory() (bytes int) {
	if s.passing > 0 {
		return 0
	}
	for _, stripe := range s.stripes {
		bytes += stripe.Index.Memory() + cap(stripe.times)*int(unsafe.Sizeof(times{})) + stripe.queue.Memory()
	}
	if s.published != nil && s.store.Complete {
		return 2 * bytes
	}
	return bytes
}

// passingSaves is how long keys only pass through the tables, once those have proved a poor cache,
// before they are tried again.
const passingSaves = 32

// evict must come after save.
func (s *State[K, S]) evict(step *engine.Step) {
	if s.passing > 0 {
		return
	}
	s.store.Evicting(step, func() {
		s.eachStripe(step, func(lane *worker.Lane, stripe *stripe[K, S]) {
			s.writeAll(s.store.Writer(step, lane), stripe)
		})
	})
	pairs, misses := 0, 0
	for _, stripe := range s.stripes {
		s.cold.Add(int64(stripe.Index.Len()))
		pairs, misses = pairs+len(stripe.fetch.ids), misses+stripe.fetch.misses
	}
	// Even when they were full, the tables may have saved few lookups. A key with many rows costs so
	// much to fetch that they are always worth keeping.
	if 4*misses > 3*pairs && !s.hasSubs() {
		s.passing = passingSaves
		s.replaceStripes(s.newPassingStripe)
	} else {
		s.replaceStripes(s.newStripe)
	}
	s.warming = nil
	if s.published != nil {
		s.published.afterEviction(step)
	}
}

func (s *State[K, S]) replaceStripes(create func() *stripe[K, S]) {
	for i := range s.stripes {
		s.stripes[i] = create()
	}
}
