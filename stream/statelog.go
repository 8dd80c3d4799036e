package stream

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/checkpoint/entry"
	"github.com/weirstream/weir/internal/data/table"
)

// write logs a stripe's changes, or all of it.
func (s *keyedState[K, S]) write(out *framer, stripe *stateStripe[K, S], snapshot bool) {
	for id := range changedOrAll(stripe.Table, stripe.changed, snapshot) {
		if c := stripe.At(id); !snapshot || stripe.holds(id) {
			s.codec.Write(out.next(), stripe.Key(id), entry.State[S]{Value: c.value, Exists: c.exists, Times: stripe.timesOf(id)})
		}
	}
}

func (s *keyedState[K, S]) expect(keys int) {
	for _, stripe := range s.stripes {
		stripe.Reserve(keys / len(s.stripes))
	}
}

// restore applies a frame, in which no key occurs twice.
func (s *keyedState[K, S]) restore(frame checkpoint.Frame) error {
	s.stored = true
	return restoreByStripe(s.job, frame, &s.codec, func(i int, entries []Pair[K, entry.State[S]]) {
		stripe := s.stripes[i]
		for j, id := range stripe.Insert(table.KeysOf(entries)) {
			id, e := id.Abs(), entries[j].Value
			*stripe.At(id) = cell[S]{value: e.Value, exists: e.Exists}
			if stripe.setTimes(id, e.Times); e.Removed() {
				stripe.remove(id)
			}
		}
	})
}
