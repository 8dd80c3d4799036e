package stream_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/stream"
)

func TestAnEmptyByteSliceDoesNotBecomeATombstone(t *testing.T) {
	type message = stream.Pair[string, []byte]
	messages := []message{{"empty", []byte{}}, {"tombstone", nil}}
	for _, shards := range []int{0, 2} {
		r := newRig(t, stream.Config{}, func(s stream.Stream[message]) stream.Stream[message] {
			last := func(_, b []byte) []byte { return b }
			return stream.AsKeyed(s).RunningReduceByKey("last", last).StateSnapshots().Sort(stream.ByKey).Stream
		})
		r.Shard(shards)
		assert.Equal(t, messages, r.tick(messages...))
		r.Crash()
		assert.Equal(t, messages, r.tick())
	}
}

type ring struct {
	N    int
	Next *ring
}

func ringOf(n int) *ring {
	r := &ring{N: n}
	r.Next = r
	return r
}

func addRings(a, b *ring) *ring { a.Next.N += b.N; return a }

func TestReduceTakesCyclicValues(t *testing.T) {
	r := newRig(t, stream.Config{}, func(s stream.Stream[*ring]) stream.Stream[int] {
		keyed := s.MapToPair(func(r *ring) (bool, *ring) { return true, r })
		return s.Reduce(addRings).Union(keyed.ReduceByKey(addRings).Values()).Map(func(r *ring) int { return r.N })
	})
	assert.Equal(t, []int{7, 7}, r.tick(ringOf(1), ringOf(2), ringOf(4)))
}

func TestCyclicStateStopsTheJobAndNamesItsOperator(t *testing.T) {
	r := newRig(t, stream.Config{}, func(s stream.Stream[int]) stream.Stream[int] {
		return s.MapToPair(func(n int) (bool, *ring) { return true, ringOf(n) }).RunningReduceByKey("rings", addRings).Count()
	})
	r.in.Add(1)
	assert.Regexp(t, `"rings".* refers back to itself`, r.Tick())
}

func TestAPairWithACycleCanBePrinted(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	assert.Equal(t, "(k,<map[string]interface {} nested too deeply to show>)", stream.Pair[string, any]{"k", cycle}.String())
}
