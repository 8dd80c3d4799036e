package sst

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/shard"
)

// Keys gathers the keys of one lookup. The zero value is ready to use.
type Keys struct {
	data        []byte
	added       []Probe
	refs, spare []ref
	sorted      []Probe
}

// A Probe is one of the keys of a lookup.
type Probe struct {
	// ID is the caller's number for the key.
	ID     int32
	hash   uint32
	filter uint32 // from hashOfKey
	from   uint32 // where the key lies in the data
	until  uint32
}

// Add copies a key.
func (k *Keys) Add(key []byte, id int32) {
	from := len(k.data)
	k.data = append(k.data, key...)
	hash := shard.Hash(key)
	k.refs = append(k.refs, makeRef(hash, len(k.added)))
	k.added = append(k.added, Probe{id, hash, hashOfKey(key), uint32(from), uint32(len(k.data))})
}

// Len returns how many keys have been added.
func (k *Keys) Len() int { return len(k.added) }

// Reset forgets the keys. It keeps the memory unless little of it was in use.
func (k *Keys) Reset() {
	if cap(k.added) > 8*len(k.added)+256 {
		*k = Keys{}
	}
	k.data, k.added, k.refs = k.data[:0], k.added[:0], k.refs[:0]
}

func (k *Keys) key(p *Probe) []byte { return k.data[p.from:p.until] }

// Sorted returns a probe for each distinct key, in the order of rows. The caller may change the
// slice, which is good until the next call.
func (k *Keys) Sorted() []Probe {
	k.spare = sortRefs(k.refs, k.spare)
	compare := func(a, b ref) int { return bytes.Compare(k.key(&k.added[a.offset()]), k.key(&k.added[b.offset()])) }
	for same := range collisions(k.refs) {
		slices.SortFunc(same, compare)
	}
	k.refs = slices.CompactFunc(k.refs, func(a, b ref) bool { return a.hash() == b.hash() && compare(a, b) == 0 })
	k.sorted = slices.Grow(k.sorted[:0], len(k.refs))[:len(k.refs)]
	for i, r := range k.refs {
		k.sorted[i] = k.added[r.offset()]
	}
	return k.sorted
}
