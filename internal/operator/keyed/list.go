package keyed

import (
	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/operator/stored"
)

// A list is a key's values that are a row each, in order of their ends. It notes what has changed,
// so that a batch writes and copies only that.
type list[V any] struct {
	items []item[V]
	// clean is how many of the first items are known not to be dirty.
	clean int
	// gone has the numbers of removed items whose rows need tombstones.
	gone []int64
}

type item[V any] struct {
	// number is the sub-key of the item's row.
	number int64
	end    int64
	value  V
	// matched is for the left side of a join.
	matched bool
	// dirty says that the batch has changed the item, and stored that it has a row.
	dirty, stored bool
}

// touch notes that an item has changed.
func (l *list[V]) touch(i int) {
	l.items[i].dirty, l.clean = true, min(l.clean, i)
}

// restore appends an item that has been read from its row.
func (l *list[V]) restore(it item[V]) {
	it.stored = true
	l.items = append(l.items, it)
	l.clean = len(l.items)
}

// bury notes that an item is being removed.
func (l *list[V]) bury(it *item[V]) {
	if it.stored {
		l.gone = append(l.gone, it.number)
	}
}

// dropFirst leaves the items as they are, since a batch's results may still point to them.
func (l *list[V]) dropFirst(n int) {
	l.items, l.clean = l.items[n:], max(l.clean-n, 0)
}

// firstEnd returns [engine.Never] if the list is empty.
func (l *list[V]) firstEnd() int64 {
	if len(l.items) == 0 {
		return engine.Never
	}
	return l.items[0].end
}

// write adds the tombstones, and then the rows that have changed, or all of them. Fill sets the
// value and the times of an item's row.
func (l *list[V]) write(out *stored.Writer, side byte, all bool, fill func(*item[V])) {
	for _, number := range l.gone {
		out.Row.Sub = checkpoint.AppendItem(out.Row.Sub, side, number)
		out.Add()
	}
	l.gone = nil
	if all {
		l.clean = 0
	}
	for i := l.clean; i < len(l.items); i++ {
		if it := &l.items[i]; it.dirty || all {
			out.Row.Sub, it.stored = checkpoint.AppendItem(out.Row.Sub, side, it.number), true
			fill(it)
			out.Add()
		}
	}
}

// settle copies the values that have changed.
func (l *list[V]) settle(values *codec.Codec[V]) {
	for ; l.clean < len(l.items); l.clean++ {
		if it := &l.items[l.clean]; it.dirty {
			it.value, it.dirty = values.Clone(it.value), false
		}
	}
}
