package sst

import "sync/atomic"

// A Budget limits the memory that the indexes and filters of some files take. One that does not
// fit is read again whenever it is needed. It is safe for concurrent use.
type Budget struct{ limit, used atomic.Int64 }

// NewBudget returns a budget of so many bytes.
func NewBudget(limit int) *Budget {
	b := new(Budget)
	b.SetLimit(limit)
	return b
}

// SetLimit applies to what is loaded from now on.
func (b *Budget) SetLimit(bytes int) { b.limit.Store(int64(bytes)) }

// Used returns the bytes that are loaded.
func (b *Budget) Used() int { return int(b.used.Load()) }

func (b *Budget) take(bytes int) bool {
	if bytes > 0 && b.used.Add(int64(bytes)) > b.limit.Load() {
		b.used.Add(-int64(bytes))
		return false
	}
	return true
}
