package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Of the shards whose owners stay, no more may move than evenness needs.
func TestAssignIsEvenAndSticky(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		shards, given := 1+random.IntN(20), map[string][]int{}
		for generation := range int32(20) {
			claims := map[string]claim{fmt.Sprint("new", generation): {}}
			for _, id := range slices.Sorted(maps.Keys(given)) {
				if random.IntN(4) > 0 {
					claims[id] = claim{generation + 1, given[id]}
				}
			}
			given = assign(claims, shards)

			var all, sizes, before []int
			kept := 0
			for id, c := range claims {
				all, sizes, before = append(all, given[id]...), append(sizes, len(given[id])), append(before, len(c.Shards))
				kept += len(slices.DeleteFunc(slices.Clone(given[id]), func(shard int) bool { return !slices.Contains(c.Shards, shard) }))
			}
			slices.Sort(all)
			slices.Sort(sizes)
			slices.Sort(before)
			require.Len(t, all, shards, "seed %d", seed)
			require.Len(t, slices.Compact(all), shards, "seed %d", seed)
			require.LessOrEqual(t, slices.Max(sizes)-slices.Min(sizes), 1, "seed %d", seed)
			most := 0
			for i := range sizes {
				most += min(sizes[i], before[i])
			}
			require.Equal(t, most, kept, "seed %d", seed)
		}
	}
}

func TestALaterClaimWins(t *testing.T) {
	claims := map[string]claim{"woken": {3, []int{0, 1}}, "current": {5, []int{1}}}
	assert.Equal(t, map[string][]int{"woken": {0}, "current": {1}}, assign(claims, 2))
}
