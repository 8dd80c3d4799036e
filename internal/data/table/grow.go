package table

import (
	"math/bits"

	"github.com/weirstream/weir/internal/data/erased"
)

// slotsFor keeps a table at most half full, and emptier while its slots fit in
// the second-level cache, since a collision costs a mispredicted branch.
func slotsFor(entries int) int { return max(2*entries, min(8*entries, 1<<16)) }

func (t *Index) allocate() ID {
	if n := len(t.free); n > 0 {
		id := t.free[n-1]
		t.free = t.free[:n-1]
		return id
	}
	n := t.Bound()
	if n == t.entries.Cap() {
		t.reserveEntries(n + t.growth())
	}
	t.entries.SetLen(n + 1)
	return ID(n)
}

func (t *Index) reserveEntries(capacity int) {
	if capacity > t.entries.Cap() {
		t.setEntries(erased.Make(t.entries.Type(), 0, capacity).Append(t.entries))
	}
}

// growth is quick in a table that is soon reset, and thrifty in a large one that lasts.
func (t *Index) growth() int {
	if n := t.Bound(); !t.scratch && n > 1<<16 {
		return n / 4
	}
	return t.Bound()
}

func (t *Index) slotGrowth() int {
	if t.scratch && len(t.slots) >= cachedSlots {
		return 4
	}
	return 2
}

// Reserve makes room for n keys, and a few more.
func (t *Index) Reserve(n int) {
	n += n / 32
	t.reserveEntries(n + 1)
	if size := 1 << bits.Len(uint(slotsFor(n+1)-1)); size > len(t.slots) {
		t.reindex(size)
	}
}

// reindex goes in order of arrival, so early keys, which tend to be the
// frequent ones, get their home slots.
func (t *Index) reindex(size int) {
	slots, mask := erased.As[uint32](erased.Make(erased.TypeOf[uint32](), size, size)), uint32(size-1)
	clear(slots) // so that each page faults once, for writing
	var hashes [256]uint32
	for first := 0; first < t.Bound(); first += len(hashes) {
		n := min(len(hashes), t.Bound()-first)
		for i := range n { // with no branch, so that the cache misses overlap
			hashes[i] = uint32(t.code(ID(first + i)).hash())
			t.touched |= byte(slots[hashes[i]&mask])
		}
		for i := range n {
			hash, at := hashes[i], hashes[i]&mask
			if t.code(ID(first+i)).hi != 0 {
				for slots[at] != 0 {
					at = (at + 1) & mask
				}
				slots[at] = hash&^mask | uint32(first+i)
			}
		}
	}
	t.slots = slots
}
