package keyed

import (
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/operator/statelog"
)

// save ends a batch by adding what has changed to the log.
func (s *State[K, S]) save(step *engine.Step) {
	change := statelog.NewChange(step, len(s.stripes), checkpoint.Forever)
	step.Parallel(len(s.stripes), func(lane *worker.Lane, i int) {
		stripe := s.stripes[i]
		change.Write(i, checkpoint.Forever, func(out *statelog.Framer) {
			for id := range change.IDs(stripe.Index, stripe.changed) {
				c := stripe.At(id)
				if !change.Snapshot || stripe.holds(id) {
					s.codec.Write(out.Next(), stripe.Key(id), entry.State[S]{Value: c.value, Exists: c.exists, Times: stripe.timesOf(id)})
				}
			}
		})
		s.settle(stripe)
		if s.snapshots != nil {
			s.emitAll(stripe, lane)
		}
	})
	keys := 0
	for _, stripe := range s.stripes {
		keys += stripe.Index.Len()
	}
	change.Save(keys, 0)
}

// settle deletes the keys that have nothing left, and copies new values so that
// they share no memory with the batch's records.
func (s *State[K, S]) settle(stripe *stripe[K, S]) {
	for _, id := range stripe.changed {
		c := stripe.At(id)
		if !c.exists {
			c.value = *new(S)
		}
		c.value, c.changed = s.codec.Values.Clone(c.value), false
		s.schedule(stripe, id)
		if !stripe.holds(id) {
			stripe.remove(id)
		}
	}
	stripe.changed = stripe.changed[:0]
}

func (s *State[K, S]) expect(keys int) {
	for _, stripe := range s.stripes {
		stripe.Index.Reserve(keys / len(s.stripes))
	}
}

// restore applies a frame, in which no key occurs twice.
func (s *State[K, S]) restore(frame checkpoint.Frame) error {
	s.restored = true
	return statelog.Restore(s.input.Graph, frame, &s.codec, func(i int, entries []statelog.Entry[K, S]) {
		stripe := s.stripes[i]
		for j, id := range stripe.Index.Insert(table.KeysOf(entries)) {
			id, e := id.Abs(), entries[j].Value
			*stripe.At(id) = cell[S]{value: e.Value, exists: e.Exists}
			stripe.setTimes(id, e.Times)
			if e.Removed() {
				stripe.remove(id)
			}
		}
	})
}

// A shiftFunc moves the ends in a key's state by a change of its operator's span,
// and returns the first of them.
type shiftFunc[S any] func(state S, by, watermark int64) (_ S, first int64)

// setSpan is for state that holds records for a span of event time, with a timer
// for the first to end. A run with another span then applies its own to them.
func setSpan[K comparable, S any](s *State[K, S], length time.Duration, shift shiftFunc[S]) {
	adjust := func(frames []checkpoint.Frame, by time.Duration, watermark int64) ([]checkpoint.Frame, error) {
		return statelog.Rewrite(&s.codec, frames, func(w *codec.Writer, states map[K]entry.State[S]) error {
			for key, state := range states {
				value, first := shift(state.Value, int64(by), watermark)
				// Times before the watermark have already been emitted.
				state.Value, state.Times.Timer = value, max(first, watermark, 1)
				s.codec.Write(w, key, state)
			}
			return nil
		})
	}
	s.plan.Span = &checkpoint.Span{Length: length, Adjust: adjust}
}
