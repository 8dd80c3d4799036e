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

const minSlots = 16

// New returns an empty table. It calls own to copy a key that it must keep. If
// own is nil it copies strings into shared slabs, which suits a table that is
// soon reset, and keeps other keys as they are.
func New[K comparable, V any](own func(K) K) *Table[K, V] {
	return &Table[K, V]{
		Hasher:  NewHasher[K](),
		slots:   make([]uint32, minSlots),
		entries: make([]entry[V], 1),
		own:     own,
	}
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

// guess finds the keys that are at or next to their home slots, and returns the
// positions of the others.
func (t *Table[K, V]) guess(keys Keys[K]) []int32 {
	anySpilled := t.load(keys, t.slots)
	t.ids, t.misses = resize(t.ids, keys.n), resize(t.misses, keys.n)
	misses := t.misses[:matchHomes(t.ids, t.misses, t.hashes, t.codes, t.slots, codesOf(t.entries))]
	if anySpilled {
		return t.confirm(keys, misses)
	}
	return misses
}

// confirm adds to misses the spilled keys that have only their hash in common
// with their entries.
func (t *Table[K, V]) confirm(keys Keys[K], misses []int32) []int32 {
	spills, n := resize(t.spills, keys.n), 0
	for i, id := range t.ids {
		want, have := &t.codes[i], &t.entries[id].code
		diff := (want.lo ^ have.lo) | (want.hi ^ have.hi)
		spills[n] = int32(i)
		n += int((want.hi &^ (diff | -diff)) >> 63)
	}
	if t.spills = spills[:n]; t.kind == stringKey {
		var touched byte
		for _, i := range t.spills {
			s := *asString(&t.spilled[t.ids[i]])
			touched |= s[0] | s[len(s)-1]
		}
		t.touched = touched
	}
	for _, i := range t.spills {
		if t.spilled[t.ids[i]] != *keys.at(int(i)) {
			misses = append(misses, i)
		}
	}
	return misses
}

// probe returns the ID of key i, or zero and the free slot where it belongs.
func (t *Table[K, V]) probe(keys Keys[K], i int32) (ID, uint32) {
	c, hash, mask := t.codes[i], uint32(t.hashes[i]), uint32(len(t.slots)-1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := t.slots[at]
		if slot == 0 {
			return 0, at
		}
		id := ID(slot & mask)
		if (slot^hash)&^mask == 0 && t.entries[id].code == c && (!c.spilled() || t.spilled[id] == *keys.at(int(i))) {
			return id, at
		}
	}
}

func (t *Table[K, V]) add(keys Keys[K], i int32, slot uint32) ID {
	id := t.allocate()
	t.entries[id].code = t.codes[i]
	if t.codes[i].spilled() {
		t.spill(id, *keys.at(int(i)))
	}
	t.slots[slot] = uint32(t.hashes[i])&^uint32(len(t.slots)-1) | uint32(id)
	if len(t.slots) < slotsFor(len(t.entries)) {
		t.reindex(2 * len(t.slots))
	}
	return id
}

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
		t.Reserve(t.growth())
	}
	t.entries = t.entries[:len(t.entries)+1]
	return ID(len(t.entries) - 1)
}

// growth is quick in a table that is soon reset, and thrifty in a large one that lasts.
func (t *Table[K, V]) growth() int {
	if n := len(t.entries); t.own != nil && n > 1<<16 {
		return n / 4
	}
	return len(t.entries)
}

// Reserve makes room for n more entries.
func (t *Table[K, V]) Reserve(n int) {
	t.entries = extend(t.entries, len(t.entries)+n, 0)[:len(t.entries)]
}

func (t *Table[K, V]) spill(id ID, key K) {
	switch {
	case t.own != nil:
		key = t.own(key)
	case t.kind == stringKey:
		*asString(&key) = t.text.copy(*asString(&key))
		t.extra += len(*asString(&key))
	}
	t.spilled = Extend(t.spilled, int(id)+1)
	t.spilled[id] = key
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
		*t = *New[K, V](t.own)
		return
	}
	clear(t.slots)
	clear(t.entries)
	clear(t.spilled)
	t.entries, t.spilled, t.free, t.extra = t.entries[:1], t.spilled[:0], t.free[:0], 0
}

// Abs returns the ID of a key, whether or not Insert found it new.
func (id ID) Abs() ID { return max(id, -id) }
