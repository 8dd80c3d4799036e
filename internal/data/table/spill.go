package table

import "unsafe"

// A spill holds, by ID, the keys that do not fit in their codes.
type spill interface {
	add(t *Index, id ID, key unsafe.Pointer)
	equal(id ID, key unsafe.Pointer) bool
	// confirm adds to misses those of t.spills whose keys differ from their entries'.
	confirm(t *Index, keys Keys, misses []int32) []int32
	// remove returns the bytes that the key referred to.
	remove(t *Index, id ID) int
	reset()
	empty() spill
}

type spilledKeys[K comparable] struct {
	keys []K
	own  func(K) K
}

func (s *spilledKeys[K]) add(t *Index, id ID, pointer unsafe.Pointer) {
	before := len(s.keys)
	s.keys = Extend(s.keys, int(id)+1)
	key := &s.keys[id]
	*key = *(*K)(pointer)
	t.extra += (len(s.keys) - before) * int(unsafe.Sizeof(*key))
	switch {
	case s.own != nil:
		*key = s.own(*key)
	case t.kind == stringKey:
		*asString(key) = t.text.copy(*asString(key))
	}
	t.extra += s.referred(t, key)
}

// referred estimates the bytes that the table's copy of a key points to.
func (s *spilledKeys[K]) referred(t *Index, key *K) int {
	switch {
	case t.kind == stringKey:
		return len(*asString(key))
	case s.own != nil:
		return 2 * int(unsafe.Sizeof(*key))
	}
	return 0
}

func (s *spilledKeys[K]) equal(id ID, key unsafe.Pointer) bool { return s.keys[id] == *(*K)(key) }

func (s *spilledKeys[K]) confirm(t *Index, keys Keys, misses []int32) []int32 {
	if t.kind == stringKey {
		return t.confirmStrings(*(*[]string)(unsafe.Pointer(&s.keys)), keys, misses)
	}
	for _, i := range t.spills {
		if s.keys[t.ids[i]] != *keyAt[K](keys, int(i)) {
			misses = append(misses, i)
		}
	}
	return misses
}

// confirmStrings first loads every string, so that the cache misses overlap.
func (t *Index) confirmStrings(spilled []string, keys Keys, misses []int32) []int32 {
	ids := t.ids
	var touched byte
	for _, i := range t.spills {
		s := spilled[ids[i]]
		touched |= s[0] | s[len(s)-1]
	}
	t.touched = touched
	for _, i := range t.spills {
		if !longEqual(spilled[ids[i]], keys.text(int(i))) {
			misses = append(misses, i)
		}
	}
	return misses
}

func (s *spilledKeys[K]) remove(t *Index, id ID) int {
	referred := s.referred(t, &s.keys[id])
	clear(s.keys[id : id+1])
	return referred
}

func (s *spilledKeys[K]) reset() {
	clear(s.keys)
	s.keys = s.keys[:0]
}

func (s *spilledKeys[K]) empty() spill { return &spilledKeys[K]{own: s.own} }
