package table

import (
	"iter"

	"github.com/weirstream/weir/internal/data/erased"
)

// An Index is the part of a [Table] that does not depend on its types.
type Index struct {
	Hasher
	// A slot holds an ID in the bits that number the slots, and the same bits
	// of the key's hash above them. Collisions go to the next free slot.
	slots      []uint32
	entries    erased.Slice // by ID
	entryCodes Keys         // the codes within the entries
	spilled    spill
	free       []ID
	text       slab
	extra      int // the bytes that spilled keys take

	ids     []ID
	misses  []int32
	spills  []int32
	scratch bool
	touched byte // keeps the loads that only warm the cache
}

const (
	minSlots    = 16
	cachedSlots = 1 << 19 // beyond this, most lookups go to memory
)

func newIndex(hasher Hasher, entryType erased.Type, spilled spill) *Index {
	t := &Index{Hasher: hasher, slots: make([]uint32, minSlots), spilled: spilled}
	t.setEntries(erased.Make(entryType, 1, 1))
	return t
}

// Empty returns a new index for a table of the same types and kind.
func (t *Index) Empty() *Index {
	spilled := t.spilled
	if t.kind != integerKey { // Integers never spill, so their many small tables can share this.
		spilled = spilled.empty()
	}
	empty := newIndex(t.Clone(), t.entries.Type(), spilled)
	empty.scratch = t.scratch
	return empty
}

// View returns an index that shares t's entries. Several goroutines may use one
// each to find keys and change different values, while t is left alone.
func (t *Index) View() *Index {
	return &Index{Hasher: t.Clone(), slots: t.slots, entries: t.entries, entryCodes: t.entryCodes, spilled: t.spilled}
}

// Len returns the number of keys.
func (t *Index) Len() int { return t.Bound() - 1 - len(t.free) }

// Bound returns a number above every ID in use.
func (t *Index) Bound() int { return t.entries.Len() }

// Bytes estimates the memory that the keys and values take.
func (t *Index) Bytes() int { return t.Len()*(t.entries.Size()+8) + t.extra }

// Memory estimates the bytes that the table has allocated, with what its values refer to.
func (t *Index) Memory() int {
	const samples = 64
	return t.entries.Cap()*t.entries.Size() + t.entries.Referred(samples) + 4*(len(t.slots)+cap(t.free)) + t.extra
}

// All yields the ID of every entry. The loop may delete entries.
func (t *Index) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for id := range ID(t.Bound()) {
			if t.code(id).hi != 0 && !yield(id) {
				return
			}
		}
	}
}

// Insert returns the ID of each key, adding a zero value for each key that is
// new. The first occurrence of a new key has its ID negated. The result is
// good until the next Insert or Find.
func (t *Index) Insert(keys Keys) []ID {
	for _, i := range t.guess(keys) {
		id, slot := t.probe(keys, i)
		if id == 0 {
			id = -t.add(keys, i, slot)
		}
		t.ids[i] = id
	}
	return t.ids
}

// Find is Insert without the adding: a missing key has the ID zero.
func (t *Index) Find(keys Keys) []ID {
	for _, i := range t.guess(keys) {
		t.ids[i], _ = t.probe(keys, i)
	}
	return t.ids
}

func (t *Index) add(keys Keys, i int32, slot uint32) ID {
	id := t.allocate()
	*t.code(id) = t.codes[i]
	if t.codes[i].spilled() {
		t.spilled.add(t, id, keys.at(int(i)))
	}
	t.slots[slot] = uint32(t.hashes[i])&^uint32(len(t.slots)-1) | uint32(id)
	if len(t.slots) < slotsFor(t.Bound()) {
		t.reindex(len(t.slots) * t.slotGrowth())
	}
	return id
}

// Delete removes an entry. Its ID may be used again.
func (t *Index) Delete(id ID) {
	mask := uint32(len(t.slots) - 1)
	home := func(id ID) uint32 { return uint32(t.code(id).hash()) & mask }
	gap := home(id)
	for ID(t.slots[gap]&mask) != id {
		gap = (gap + 1) & mask
	}
	// Move back each later entry that the gap would cut off from its home.
	for at := (gap + 1) & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if (at-home(ID(t.slots[at]&mask)))&mask >= (at-gap)&mask {
			t.slots[gap], gap = t.slots[at], at
		}
	}
	t.slots[gap] = 0
	if t.code(id).spilled() {
		t.extra -= t.spilled.remove(t, id)
	}
	t.entries.Sub(int(id), int(id)+1).Clear()
	t.free = append(t.free, id)
}

// Reset empties the table. It keeps the memory unless little of it was in use.
func (t *Index) Reset() {
	if 8*slotsFor(t.Bound()) < len(t.slots) {
		*t = *t.Empty()
		return
	}
	clear(t.slots)
	t.entries.Clear()
	t.entries.SetLen(1)
	if t.kind != integerKey {
		t.spilled.reset()
	}
	t.free, t.extra = t.free[:0], 0
}
