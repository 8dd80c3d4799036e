package shard_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/shard"
)

// 0xe3069283 is the published CRC-32C of "123456789".
func TestAKeyGoesWhereTheFormatSays(t *testing.T) {
	const mixed = 0xe3069283 * 0x9e3779b1 % (1 << 32)
	assert.Equal(t, mixed*1000>>32, shard.Shard{Count: 1000}.OfKey([]byte("123456789")))
}

func TestKeysAndPartitionsAreSpreadEvenly(t *testing.T) {
	for _, count := range []int{2, 3, 8, 100} {
		s, keys, partitions := shard.Shard{Count: count}, make([]int, count), make([]int, count)
		for i := range 1000 * count {
			keys[s.OfKey(fmt.Append(nil, "user-", i))]++
			partitions[s.OfPartition(fmt.Sprint("orders/", i))]++
		}
		for i := range count {
			assert.InDelta(t, 1000, keys[i], 150)
			assert.Equal(t, 1000, partitions[i])
		}
	}
}
