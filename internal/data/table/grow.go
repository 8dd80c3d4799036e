package table

import "math/bits"

// slotsFor keeps a table at most half full, and emptier while its slots fit in
// the second-level cache, since a collision costs a mispredicted branch.
func slotsFor(entries int) int { return max(2*entries, min(8*entries, 1<<16)) }

func (t *Table[K, V]) allocate() ID {
	if n := len(t.free); n > 0 {
		id := t.free[n-1]
		t.free = t.free[:n-1]
		return id
	}
	if len(t.entries) == cap(t.entries) {
		t.entries = extend(t.entries, len(t.entries)+1, t.growth())[:len(t.entries)]
	}
	t.entries = t.entries[:len(t.entries)+1]
	return ID(len(t.entries) - 1)
}

// growth is quick in a table that is soon reset, and thrifty in a large one that lasts.
func (t *Table[K, V]) growth() int {
	if n := len(t.entries); !t.scratch && n > 1<<16 {
		return n / 4
	}
	return len(t.entries)
}

func (t *Table[K, V]) slotGrowth() int {
	if t.scratch && len(t.slots) >= cachedSlots {
		return 4
	}
	return 2
}

// Reserve makes room for n keys, and a few more.
func (t *Table[K, V]) Reserve(n int) {
	n += n / 32
	t.entries = extend(t.entries, n+1, 0)[:len(t.entries)]
	if size := 1 << bits.Len(uint(slotsFor(n+1)-1)); size > len(t.slots) {
		t.reindex(size)
	}
}

// reindex goes in order of arrival, so early keys, which tend to be the
// frequent ones, get their home slots.
func (t *Table[K, V]) reindex(size int) {
	slots, mask := Make[uint32](size, size), uint32(size-1)
	clear(slots) // so that each page faults once, for writing
	var hashes [256]uint32
	for first := 0; first < len(t.entries); first += len(hashes) {
		chunk := t.entries[first:min(first+len(hashes), len(t.entries))]
		for i := range chunk { // with no branch, so that the cache misses overlap
			hashes[i] = uint32(chunk[i].code.hash())
			t.touched |= byte(slots[hashes[i]&mask])
		}
		for i := range chunk {
			if hash, at := hashes[i], hashes[i]&mask; chunk[i].code.hi != 0 {
				for slots[at] != 0 {
					at = (at + 1) & mask
				}
				slots[at] = hash&^mask | uint32(first+i)
			}
		}
	}
	t.slots = slots
}
