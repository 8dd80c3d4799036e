package shard_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/shard"
)

var allHashes = shard.Hashes{Last: math.MaxUint32}

// requireCover checks that the parts follow each other with no gap, from one end of whole to the other.
func requireCover(t *testing.T, whole shard.Hashes, parts []shard.Hashes) {
	t.Helper()
	next := uint64(whole.First)
	for _, part := range parts {
		require.Equal(t, next, uint64(part.First))
		require.LessOrEqual(t, part.First, part.Last)
		next = uint64(part.Last) + 1
	}
	require.Equal(t, uint64(whole.Last)+1, next)
}

func TestAShardHasTheHashesOfItsKeys(t *testing.T) {
	for _, count := range []int{0, 1, 2, 3, 7, 16} {
		for i := range 500 {
			key := fmt.Append(nil, "user-", i)
			for index := range max(count, 1) {
				s := shard.Shard{Index: index, Count: count}
				require.Equal(t, s.OwnsKey(key), s.Hashes().Has(shard.Hash(key)), "%+v, %s", s, key)
			}
		}
	}
}

// Random keys would never fall on the ends, so this uses the format's formula for a hash's shard.
func TestShardsMeetExactlyWhereOwnershipChanges(t *testing.T) {
	for _, count := range []int{1, 2, 3, 7, 100, 1000, shard.Most - 1, shard.Most} {
		owner := func(hash uint32) int { return int(uint64(hash) * uint64(count) >> 32) }
		var parts []shard.Hashes
		for index := range count {
			h := shard.Shard{Index: index, Count: count}.Hashes()
			require.Equal(t, []int{index, index}, []int{owner(h.First), owner(h.Last)}, "of %d shards", count)
			parts = append(parts, h)
		}
		requireCover(t, allHashes, parts)
	}
}

func TestHashesIncludeBothEnds(t *testing.T) {
	h := shard.Hashes{First: 5, Last: 7}
	assert.Equal(t, []bool{false, true, true, false}, []bool{h.Has(4), h.Has(5), h.Has(7), h.Has(8)})
}

func TestSplitCoversTheHashesInEqualParts(t *testing.T) {
	wholes := []shard.Hashes{allHashes, {}, {First: 5, Last: 9}, {First: math.MaxUint32 - 2, Last: math.MaxUint32}, shard.Shard{Index: 1, Count: 3}.Hashes()}
	for _, whole := range wholes {
		for _, n := range []int{1, 2, 3, 5, 6, 1000} {
			size, parts := float64(whole.Last-whole.First)+1, whole.Split(n)
			require.Len(t, parts, int(min(float64(n), size)))
			requireCover(t, whole, parts)
			for _, part := range parts {
				require.InDelta(t, size/float64(len(parts)), float64(part.Last-part.First)+1, 0.9999)
			}
		}
	}
}
