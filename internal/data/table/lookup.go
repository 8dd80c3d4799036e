package table

// guess finds the keys that are at or next to their home slots, and returns the
// positions of the others.
func (t *Index) guess(keys Keys) []int32 {
	anySpilled := t.load(keys, t.slots)
	t.ids, t.misses = resize(t.ids, keys.n), resize(t.misses, keys.n)
	misses := t.misses[:matchHomes(t.ids, t.misses, t.hashes, t.codes, t.slots, t.entryCodes)]
	if len(t.slots) > cachedSlots {
		t.warm(misses)
	}
	if anySpilled {
		return t.confirm(keys, misses)
	}
	return misses
}

// warm starts loading the entries that probes will compare, so that those cache
// misses overlap.
func (t *Index) warm(misses []int32) {
	mask, touched := uint32(len(t.slots)-1), byte(0)
	for _, i := range misses {
		hash := uint32(t.hashes[i])
		at := hash & mask
		for t.slots[at] != 0 && t.slots[at]^hash > mask {
			at = (at + 1) & mask
		}
		touched |= byte(t.code(ID(t.slots[at] & mask)).hi)
	}
	t.touched = touched
}

// Touch starts to load an entry into the processor's cache, and returns a byte of it.
func (t *Index) Touch(id int32) byte { return *(*byte)(KeysIn(t.entries).at(int(id))) }

// confirm adds to misses the spilled keys that have only their hash in common
// with their entries.
func (t *Index) confirm(keys Keys, misses []int32) []int32 {
	spills, n := resize(t.spills, keys.n), 0
	for i, id := range t.ids {
		want, have := &t.codes[i], t.code(id)
		diff := (want.lo ^ have.lo) | (want.hi ^ have.hi)
		spills[n] = int32(i)
		n += int((want.hi &^ (diff | -diff)) >> 63)
	}
	t.spills = spills[:n]
	return t.spilled.confirm(t, keys, misses)
}

// probe returns the ID of key i, or zero and the free slot where it belongs.
func (t *Index) probe(keys Keys, i int32) (ID, uint32) {
	c, hash, mask := t.codes[i], uint32(t.hashes[i]), uint32(len(t.slots)-1)
	for at := hash & mask; ; at = (at + 1) & mask {
		slot := t.slots[at]
		if slot == 0 {
			return 0, at
		}
		id := ID(slot & mask)
		if (slot^hash)&^mask == 0 && *t.code(id) == c && (!c.spilled() || t.spilled.equal(id, keys.at(int(i)))) {
			return id, at
		}
	}
}
