// Package panes aggregates a sliding window.
package panes

import (
	"unsafe"

	"github.com/weirstream/weir/internal/data/erased"
)

// A Queue aggregates values by key over some panes. Keys are small numbers
// that the caller hands out.
//
// It keeps the queue as two stacks. The back stack has one running aggregate
// for each key. The front stack is made from the back when the oldest pane must
// go: its panes are folded newest first, and each remembers the aggregates that
// it replaced, so dropping it puts those back. A value is thus merged a fixed
// number of times however long the window is, and nothing is ever subtracted.
type Queue[V any] struct {
	merge  func(V, V) V
	clone  func(V) V
	cells  []cell[V] // by key
	front  []pane[V] // newest first
	back   []pane[V] // oldest first
	open   pane[V]   // the newest, not yet in the back's aggregates
	closed int       // how many entries the two stacks have
}

type cell[V any] struct {
	front, back       V
	openAt            int32 // one more than the key's index in the open pane
	hasFront, hasBack bool
}

type pane[V any] struct {
	end     int64
	entries []entry[V]
}

// In the front stack, an entry holds the aggregate of the newer panes, if any.
type entry[V any] struct {
	value   V
	key     int32
	present bool
}

// New returns an empty queue. Merge must be associative; it may change its
// first argument and keep parts of its second. Clone copies a value so that
// merge cannot harm the original, and is nil if a plain copy will do.
func New[V any](merge func(V, V) V, clone func(V) V) *Queue[V] {
	return &Queue[V]{merge: merge, clone: clone}
}

// Open makes the pane that ends at end the open one. Ends must not fall.
func (p *Queue[V]) Open(end int64) {
	if end != p.open.end {
		p.closeOpen()
		p.open.end = end
	}
}

// Newest returns the end of the pane that was opened last, or zero.
func (p *Queue[V]) Newest() int64 { return p.open.end }

// Slot returns where the open pane keeps a key's value, and whether it had one.
// The pointer is good until the next call.
func (p *Queue[V]) Slot(key int32) (value *V, ok bool) {
	for int(key) >= len(p.cells) {
		p.cells = append(p.cells, cell[V]{})
	}
	c := &p.cells[key]
	if ok = c.openAt != 0; !ok {
		p.open.entries = append(p.open.entries, entry[V]{key: key})
		c.openAt = int32(len(p.open.entries))
	}
	return &p.open.entries[c.openAt-1].value, ok
}

// Aggregate returns a key's values in all panes, merged. The key must have one.
func (p *Queue[V]) Aggregate(key int32) (sum V) {
	c := &p.cells[key]
	if c.hasFront {
		sum = p.copy(c.front)
	}
	if c.hasBack {
		sum = p.add(sum, c.hasFront, c.back)
	}
	if c.openAt != 0 {
		sum = p.add(sum, c.hasFront || c.hasBack, p.open.entries[c.openAt-1].value)
	}
	return sum
}

func (p *Queue[V]) copy(v V) V {
	if p.clone == nil {
		return v
	}
	return p.clone(v)
}

// add merges a copy of v into sum, if there is a sum.
func (p *Queue[V]) add(sum V, hasSum bool, v V) V {
	if !hasSum {
		return p.copy(v)
	}
	return p.merge(sum, p.copy(v))
}

// Expire drops the panes that end at or before expired, and calls gone with
// each key that is left in none.
func (p *Queue[V]) Expire(expired int64, gone func(key int32)) {
	if p.open.end <= expired {
		p.closeOpen()
	}
	for {
		if len(p.front) == 0 && len(p.back) > 0 && p.back[0].end <= expired {
			p.flip()
		}
		if len(p.front) == 0 || p.front[len(p.front)-1].end > expired {
			return
		}
		p.pop(gone)
	}
}

// Drain drops every pane, and calls take with each value. The front stack no longer has its panes'
// own values. It gives the aggregate of each pane and all that follow it up to through, which is
// zero for any other pane.
func (p *Queue[V]) Drain(take func(end, through int64, key int32, value V)) {
	for len(p.front) > 0 {
		oldest := p.front[len(p.front)-1]
		for _, e := range oldest.entries {
			take(oldest.end, p.front[0].end, e.key, p.cells[e.key].front)
		}
		p.pop(func(int32) {})
	}
	for _, pane := range append(p.back, p.open) {
		for _, e := range pane.entries {
			take(pane.end, 0, e.key, e.value)
		}
	}
	p.Clear()
}

// Len returns how many values the panes have in all.
func (p *Queue[V]) Len() int { return p.closed + len(p.open.entries) }

// Memory estimates the bytes that the queue has allocated, with what its values refer to.
func (p *Queue[V]) Memory() int {
	size, referred := int(unsafe.Sizeof(entry[V]{})), 0
	for _, sample := range [][]entry[V]{p.open.entries, p.newestClosed()} {
		referred = max(referred, erased.Of(sample).Referred(16)/max(len(sample), 1))
	}
	return cap(p.cells)*int(unsafe.Sizeof(cell[V]{})) + erased.Of(p.cells).Referred(16) + p.Len()*(size+size/4+referred)
}

func (p *Queue[V]) newestClosed() []entry[V] {
	if n := len(p.back); n > 0 {
		return p.back[n-1].entries
	}
	if len(p.front) > 0 {
		return p.front[0].entries
	}
	return nil
}

// Clear drops every pane.
func (p *Queue[V]) Clear() {
	clear(p.cells)
	p.cells, p.front, p.back, p.open = p.cells[:0], nil, nil, pane[V]{}
	p.closed = 0
}

func (p *Queue[V]) closeOpen() {
	if len(p.open.entries) == 0 {
		return
	}
	for _, e := range p.open.entries {
		c := &p.cells[e.key]
		c.back = p.add(c.back, c.hasBack, e.value)
		c.hasBack, c.openAt = true, 0
	}
	p.back = append(p.back, p.open)
	p.closed += len(p.open.entries)
	p.open.entries = nil
}

func (p *Queue[V]) flip() {
	var zero V
	for i := len(p.back) - 1; i >= 0; i-- {
		entries := p.back[i].entries
		for j, e := range entries {
			c := &p.cells[e.key]
			entries[j].value, entries[j].present = c.front, c.hasFront
			if c.hasFront {
				e.value = p.merge(e.value, p.copy(c.front))
			}
			c.front, c.hasFront, c.back, c.hasBack = e.value, true, zero, false
		}
		p.front = append(p.front, p.back[i])
	}
	p.back = nil
}

func (p *Queue[V]) pop(gone func(key int32)) {
	last := len(p.front) - 1
	for _, e := range p.front[last].entries {
		c := &p.cells[e.key]
		c.front, c.hasFront = e.value, e.present
		if !c.hasFront && !c.hasBack && c.openAt == 0 {
			gone(e.key)
		}
	}
	p.closed -= len(p.front[last].entries)
	p.front[last] = pane[V]{}
	p.front = p.front[:last]
}
