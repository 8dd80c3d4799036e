// Package table is the hash table behind every keyed operator.
//
// It takes keys a chunk at a time, in passes that have no branch to mispredict,
// so that the cache misses of a whole chunk overlap. Entries lie densely in
// order of arrival, which keeps frequent keys close together, and the slots
// that index them are only four bytes each.
package table

import "github.com/weirstream/weir/internal/data/erased"

// An ID names an entry until the entry is deleted. IDs are small, so they can
// index slices kept beside the table. Zero is no entry.
type ID int32

// Abs returns the ID of a key, whether or not Insert found it new.
func (id ID) Abs() ID { return max(id, -id) }

// A Table maps keys to values. Its Index finds the IDs of keys, and the table
// gives typed access to what they name. It is not safe for concurrent use.
type Table[K comparable, V any] struct{ Index *Index }

// An Entry holds the value of one key.
type Entry[V any] struct {
	Value V
	code  code // zero if the entry is not in use
}

// New returns an empty table that lasts. It calls own to copy a key that it must keep.
func New[K comparable, V any](own func(K) K) Table[K, V] {
	return Table[K, V]{newIndex(NewHasher[K](), erased.TypeOf[Entry[V]](), &spilledKeys[K]{own: own})}
}

// Scratch is New for a table that is soon reset, which grows in larger steps. If
// own is nil it copies strings into shared slabs, and keeps other keys as they are.
func Scratch[K comparable, V any](own func(K) K) Table[K, V] {
	t := New[K, V](own)
	t.Index.scratch = true
	return t
}

// Borrow is the own function for a table whose keys outlive it.
func Borrow[K any](key K) K { return key }

// At returns an entry's value. The pointer is good until the next Insert.
func (t Table[K, V]) At(id ID) *V { return &t.Entries()[id].Value }

// Key returns an entry's key, which stays valid for ever.
func (t Table[K, V]) Key(id ID) K {
	if c := &t.Entries()[id].code; c.hi&spilledTag == 0 {
		return unpack[K](t.Index.kind, c, &t.Index.text)
	}
	return t.Index.spilled.(*spilledKeys[K]).keys[id]
}
