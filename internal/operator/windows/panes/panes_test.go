package panes_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/operator/windows/panes"
)

// Values are lists that merge in place, which shows order and any sharing.
func TestPanesMatchRecomputation(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		length := 1 + random.Int64N(8)
		queue := panes.New(func(a, b []int64) []int64 { return append(a, b...) }, slices.Clone)
		model := map[int32][]int64{}
		for end := int64(1); end < 60; end++ {
			queue.Open(end)
			for range random.IntN(5) {
				key := random.Int32N(6)
				slot, _ := queue.Slot(key)
				*slot, model[key] = append(*slot, end), append(model[key], end)
			}
			if random.IntN(3) > 0 {
				var gone []int32
				queue.Expire(end-length, func(key int32) { gone = append(gone, key) })
				require.ElementsMatch(t, evict(model, end-length), gone, "seed %d", seed)
			}
			for key, want := range model {
				got := queue.Aggregate(key)
				require.Equal(t, want, got, "seed %d", seed)
				clear(got)
			}
		}
	}
}

func evict(model map[int32][]int64, expired int64) (gone []int32) {
	for key := range maps.Keys(model) {
		if model[key] = slices.DeleteFunc(model[key], func(end int64) bool { return end <= expired }); len(model[key]) == 0 {
			delete(model, key)
			gone = append(gone, key)
		}
	}
	return gone
}

func TestTheWorkOfASlideDoesNotGrowWithTheWindow(t *testing.T) {
	const slides = 10000
	for _, length := range []int64{10, 3600} {
		merges := 0
		queue := panes.New(func(a, b int) int { merges++; return a + b }, func(n int) int { return n })
		for end := int64(1); end <= slides; end++ {
			queue.Open(end)
			slot, _ := queue.Slot(0)
			*slot = 1
			queue.Expire(end-length, func(int32) { t.Fatal("the key is in every pane") })
			require.EqualValues(t, min(end, length), queue.Aggregate(0))
		}
		assert.LessOrEqual(t, merges, 4*slides)
	}
}
