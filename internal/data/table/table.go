// Package table is the hash table behind every keyed operator.
//
// It takes keys a chunk at a time, in passes that have no branch to mispredict,
// so that the cache misses of a whole chunk overlap. Entries lie densely in
// order of arrival, which keeps frequent keys close together, and the slots
// that index them are only four bytes each.
package table

import "iter"

// An ID names an entry until the entry is deleted. IDs are small, so they can
// index slices kept beside the table. Zero is no entry.
type ID int32

// A Table maps keys to values. It is not safe for concurrent use.
type Table[K comparable, V any] struct {
	Hasher[K]
	// A slot holds an ID in the bits that number the slots, and the same bits
	// of the key's hash above them. Collisions go to the next free slot.
	slots   []uint32
	entries []entry[V] // by ID
	spilled []K        // by ID: the keys that their codes do not hold
	free    []ID
	own     func(K) K
	scratch bool
	text    slab
	extra   int // bytes of spilled text

	ids     []ID
	misses  []int32
	spills  []int32
	touched byte // keeps the loads that only warm the cache
}

type entry[V any] struct {
	value V
	code  code // zero if the entry is not in use
}

const (
	minSlots    = 16
	cachedSlots = 1 << 19 // beyond this, most lookups go to memory
)

// New returns an empty table that lasts. It calls own to copy a key that it must keep.
func New[K comparable, V any](own func(K) K) *Table[K, V] {
	return &Table[K, V]{Hasher: NewHasher[K](), slots: make([]uint32, minSlots), entries: make([]entry[V], 1), own: own}
}

// Scratch is New for a table that is soon reset, which grows in larger steps. If
// own is nil it copies strings into shared slabs, and keeps other keys as they are.
func Scratch[K comparable, V any](own func(K) K) *Table[K, V] {
	t := New[K, V](own)
	t.scratch = true
	return t
}

// View returns a table that shares t's entries. Several goroutines may use one
// each to find keys and change different values, while t is left alone.
func (t *Table[K, V]) View() *Table[K, V] {
	return &Table[K, V]{Hasher: Hasher[K]{kind: t.kind}, slots: t.slots, entries: t.entries, spilled: t.spilled}
}

// Len returns the number of keys.
func (t *Table[K, V]) Len() int { return len(t.entries) - 1 - len(t.free) }

// Bound returns a number above every ID in use.
func (t *Table[K, V]) Bound() int { return len(t.entries) }

// Bytes estimates the memory that the keys and values take.
func (t *Table[K, V]) Bytes() int {
	return t.Len()*(SizeOf[entry[V]]()+8) + len(t.spilled)*SizeOf[K]() + t.extra
}

// At returns an entry's value. The pointer is good until the next Insert.
func (t *Table[K, V]) At(id ID) *V { return &t.entries[id].value }

// Key returns an entry's key, which stays valid for ever.
func (t *Table[K, V]) Key(id ID) K {
	if c := &t.entries[id].code; !c.spilled() {
		return unpack[K](t.kind, c, &t.text)
	}
	return t.spilled[id]
}

// All yields every entry. The loop may delete entries.
func (t *Table[K, V]) All() iter.Seq2[ID, *V] {
	return func(yield func(ID, *V) bool) {
		for id := range t.entries {
			if e := &t.entries[id]; e.code.hi != 0 && !yield(ID(id), &e.value) {
				return
			}
		}
	}
}

// Insert returns the ID of each key, adding a zero value for each key that is
// new. The first occurrence of a new key has its ID negated. The result is
// good until the next Insert or Find.
func (t *Table[K, V]) Insert(keys Keys[K]) []ID {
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
func (t *Table[K, V]) Find(keys Keys[K]) []ID {
	for _, i := range t.guess(keys) {
		t.ids[i], _ = t.probe(keys, i)
	}
	return t.ids
}

func (t *Table[K, V]) add(keys Keys[K], i int32, slot uint32) ID {
	id := t.allocate()
	t.entries[id].code = t.codes[i]
	if t.codes[i].spilled() {
		t.spill(id, *keys.at(int(i)))
	}
	t.slots[slot] = uint32(t.hashes[i])&^uint32(len(t.slots)-1) | uint32(id)
	if len(t.slots) < slotsFor(len(t.entries)) {
		t.reindex(len(t.slots) * t.slotGrowth())
	}
	return id
}

func (t *Table[K, V]) spill(id ID, key K) {
	switch {
	case t.own != nil:
		key = t.own(key)
		t.extra += 2 * SizeOf[K]() // a guess
	case t.kind == stringKey:
		*asString(&key) = t.text.copy(*asString(&key))
		t.extra += len(*asString(&key))
	}
	t.spilled = Extend(t.spilled, int(id)+1)
	t.spilled[id] = key
}

// Delete removes an entry. Its ID may be used again.
func (t *Table[K, V]) Delete(id ID) {
	mask := uint32(len(t.slots) - 1)
	home := func(id ID) uint32 { return uint32(t.entries[id].code.hash()) & mask }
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
	if t.entries[id].code.spilled() {
		clear(t.spilled[id : id+1])
	}
	t.entries[id] = entry[V]{}
	t.free = append(t.free, id)
}

// Reset empties the table. It keeps the memory unless little of it was in use.
func (t *Table[K, V]) Reset() {
	if 8*slotsFor(len(t.entries)) < len(t.slots) {
		scratch := t.scratch
		*t = *New[K, V](t.own)
		t.scratch = scratch
		return
	}
	clear(t.slots)
	clear(t.entries)
	clear(t.spilled)
	t.entries, t.spilled, t.free, t.extra = t.entries[:1], t.spilled[:0], t.free[:0], 0
}

// Abs returns the ID of a key, whether or not Insert found it new.
func (id ID) Abs() ID { return max(id, -id) }
