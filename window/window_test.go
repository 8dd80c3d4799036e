package window_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/window"
)

func ExampleSpec_Check() {
	fmt.Println(window.Sliding(time.Minute, 5*time.Second).Check(2 * time.Second))
	// Output: window: slide 5s is not a positive multiple of 2s, the period of the incoming batches; try 4s or 6s
}

func TestCheck(t *testing.T) {
	assert.NoError(t, window.Sliding(2, 6).Check(2))
	assert.ErrorContains(t, window.Tumbling(time.Second).Check(time.Minute), "try 1m0s")
	assert.ErrorContains(t, window.Sliding(-4, 2).Check(2), "length -4ns")
	assert.ErrorContains(t, window.Sliding(4, 0).Check(2), "slide 0s")
}

func TestPaneArithmetic(t *testing.T) {
	spec := window.Sliding(10, 4)
	for at, want := range map[int64][3]int64{-5: {-4, -4, -14}, 0: {0, 0, -10}, 1: {2, 4, -6}, 12: {12, 12, 2}, 13: {14, 16, 6}} {
		assert.Equal(t, want, [3]int64{spec.Pane(at), spec.End(at), spec.Expired(at)}, "at %d", at)
	}
}

// Values are lists that merge in place, which shows order and any sharing.
func TestPanesMatchRecomputation(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		length := 1 + random.Int64N(8)
		panes := window.NewPanes(func(a, b []int64) []int64 { return append(a, b...) }, slices.Clone)
		model := map[int32][]int64{}
		for end := int64(1); end < 60; end++ {
			panes.Open(end)
			for range random.IntN(5) {
				key := random.Int32N(6)
				slot, _ := panes.Slot(key)
				*slot, model[key] = append(*slot, end), append(model[key], end)
			}
			if random.IntN(3) > 0 {
				var gone []int32
				panes.Evict(end-length, func(key int32) { gone = append(gone, key) })
				require.ElementsMatch(t, evict(model, end-length), gone, "seed %d", seed)
			}
			for key, want := range model {
				got := panes.Aggregate(key)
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
		panes := window.NewPanes(func(a, b int) int { merges++; return a + b }, func(n int) int { return n })
		for end := int64(1); end <= slides; end++ {
			panes.Open(end)
			slot, _ := panes.Slot(0)
			*slot = 1
			panes.Evict(end-length, func(int32) { t.Fatal("the key is in every pane") })
			require.EqualValues(t, min(end, length), panes.Aggregate(0))
		}
		assert.LessOrEqual(t, merges, 4*slides)
	}
}
