// Package shard says which shard of a job owns a key or a partition. Checkpoints
// are laid out by its answers, so they are part of the format.
package shard

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Most is the most shards that a job may have.
const Most = 1024

// A Shard is one of the Count parts of a job. The zero value is the whole of a
// job that is one process.
type Shard struct{ Index, Count int }

// Alone reports whether the job is not sharded.
func (s Shard) Alone() bool { return s.Count == 0 }

// Leads reports whether the shard does the work that cannot be split.
func (s Shard) Leads() bool { return s.Index == 0 }

// Name returns the name of the shard's checkpoint in its job's store.
func (s Shard) Name(job string) string {
	if s.Alone() {
		return job
	}
	return fmt.Sprintf("%s/shard-%d", job, s.Index)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Hash returns the hash of an encoded key. The multiplication keeps like keys from bunching.
func Hash(key []byte) uint32 { return crc32.Checksum(key, castagnoli) * 0x9e3779b1 }

// OfKey returns the index of the shard that owns a key, given its encoding.
func (s Shard) OfKey(key []byte) int { return int(uint64(Hash(key)) * uint64(s.Count) >> 32) }

// Hashes are those from First to Last, both included.
type Hashes struct{ First, Last uint32 }

// Hashes returns those of the keys that the shard owns.
func (s Shard) Hashes() Hashes {
	count := uint64(max(s.Count, 1))
	start := func(index int) uint64 { return (uint64(index)<<32 + count - 1) / count }
	return Hashes{uint32(start(s.Index)), uint32(start(s.Index+1) - 1)}
}

// Has reports whether a hash is among h.
func (h Hashes) Has(hash uint32) bool { return h.First <= hash && hash <= h.Last }

// Split cuts the hashes into n equal parts, or as many as there are hashes.
func (h Hashes) Split(n int) []Hashes {
	size := uint64(h.Last-h.First) + 1
	parts := make([]Hashes, min(uint64(n), size))
	start := func(i int) uint32 { return h.First + uint32(uint64(i)*size/uint64(len(parts))) }
	for i := range parts {
		parts[i] = Hashes{start(i), start(i+1) - 1}
	}
	return parts
}

// OwnsKey reports whether an encoded key is the shard's.
func (s Shard) OwnsKey(key []byte) bool { return s.OfKey(key) == s.Index }

// OfPartition returns the index of the shard that reads a partition. Names that
// differ only in a number at their end are dealt out in turn.
func (s Shard) OfPartition(name string) int {
	stem := strings.TrimRight(name, "0123456789")
	number, _ := strconv.ParseUint(name[len(stem):], 10, 30) // none counts as 0
	return (s.OfKey([]byte(stem)) + int(number)) % max(s.Count, 1)
}

// OwnsPartition reports whether the shard reads a partition.
func (s Shard) OwnsPartition(name string) bool { return s.OfPartition(name) == s.Index }
