package stream_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func countBy[K comparable](key func(shop string) K) func(lines) stream.Stream[int] {
	return func(s lines) stream.Stream[int] {
		return s.MapToPair(func(shop string) (K, int) { return key(shop), 1 }).RunningReduceByKey("counts", stream.Sum).Values()
	}
}

func TestATagThatWouldMoveKeysToOtherShardsIsRefused(t *testing.T) {
	type (
		plain  struct{ Shop, Till string }
		tagged struct {
			Shop string
			Till string `json:",omitempty"`
		}
	)
	pipeline, shops := countBy(func(shop string) plain { return plain{Shop: shop} }), strings.Fields("a b c d e f g h")
	r := newRig(t, stream.Config{}, func(s lines) stream.Stream[int] { return pipeline(s) })
	r.Shard(3)
	r.tick(shops...)
	r.Crash()

	earlier := pipeline
	pipeline = countBy(func(shop string) tagged { return tagged{Shop: shop} })
	r.in.Add(shops...)
	err := r.Tick()
	require.ErrorIs(t, err, stream.ErrIncompatible, "the counts are %v", r.last())
	assert.ErrorContains(t, err, "omitempty")

	pipeline = earlier
	assert.Equal(t, slices.Repeat([]int{2}, len(shops)), r.tick())
}
