package sst

import (
	"math"

	"github.com/cespare/xxhash/v2"
)

// A file's filter is a split-block Bloom filter, as in Parquet. The high half of what it is given
// picks a block, and the low half some bits within that.

// hashOfKey returns a hash that is independent of the one by which rows are sorted.
func hashOfKey(key []byte) uint32 { return uint32(xxhash.Sum64(key)) }

// filterKey returns what stands for a key in a filter, before it is spread.
func filterKey(at Position, hashOfKey uint32) uint64 {
	return uint64(at.Hash)<<32 | uint64(hashOfKey^uint32(uint64(at.Tag)*goldenRatio>>32))
}

const goldenRatio = 0x9e3779b97f4a7c15

// A spreader spreads a file's keys over all of its filter. In a file of one tag it keeps their
// order, so that a sorted lookup goes through the filter from start to end.
type spreader struct {
	first uint32
	scale uint64 // zero for a file of several tags
}

func (s *Summary) spreader() spreader {
	if s.First.Tag != s.Last.Tag {
		return spreader{}
	}
	return spreader{s.First.Hash, math.MaxUint64 / (uint64(s.Last.Hash-s.First.Hash) + 1)}
}

func (s spreader) apply(key uint64) uint64 {
	const high = math.MaxUint32 << 32
	if s.scale == 0 {
		return key * goldenRatio
	}
	return uint64(uint32(key>>32)-s.first)*s.scale&high | key&^high
}
