package sst

import (
	"math"
	"slices"

	"github.com/weirstream/weir/internal/lsm/segment"
)

// Blocks returns the next few rows of a sorted sequence, which have one tag, or none at its
// end. They are good until the next call.
type Blocks func() (tag int64, rows []byte, err error)

// Concat returns the blocks of n sequences, which are opened in turn.
func Concat(n int, open func(i int) Blocks) Blocks {
	next, current := 0, Blocks(nil)
	return func() (int64, []byte, error) {
		for current != nil || next < n {
			if current == nil {
				current = open(next)
				next++
			}
			if tag, rows, err := current(); len(rows) > 0 || err != nil {
				return tag, rows, err
			}
			current = nil
		}
		return 0, nil, nil
	}
}

// A Merger goes through several sequences of rows in order. Of rows that replace each other it
// gives the one from the latest sequence.
//
// It takes one tag at a time, and finds the least hash with a tournament tree. Unlike a heap,
// that has no branch to mispredict.
type Merger struct {
	// Row is the row that Next has moved to. The caller may change its fields.
	Row Row

	span    Span
	cursors []cursor // oldest first
	// The tree's leaves, its second half, have each cursor's hash and index, or else sitsOut. Each
	// other node has the lesser of its children.
	tree []ref
	tag  int64   // of the cursors in the tree
	at   *cursor // the one at Row
	err  error
}

// sitsOut stands for a cursor that is at a later tag, or has no more rows.
const sitsOut = math.MaxUint64

// A cursor is at one row of a sequence.
type cursor struct {
	Position
	row    encoded // nil after the last
	rest   []byte  // of the block
	blocks Blocks
	index  int
}

var errMalformed = segment.Corruptf("a row cannot be decoded")

// Merge returns a merger of the rows within a span. The sequences are given oldest first.
func Merge(span Span, sequences []Blocks) *Merger {
	m := &Merger{span: span, cursors: make([]cursor, len(sequences)), tree: slices.Repeat([]ref{sitsOut}, 2*max(len(sequences), 1))}
	for i, blocks := range sequences {
		c := &m.cursors[i]
		c.blocks, c.index = blocks, i
		m.step(c)
		for c.row != nil && c.Compare(span.First) < 0 {
			m.step(c)
		}
	}
	return m
}

// Next moves to the next row, and reports whether there is one.
func (m *Merger) Next() bool {
	if m.at != nil {
		m.advance(m.at)
	}
	if m.tree[1] == sitsOut && !m.nextTag() || m.err != nil {
		return false
	}
	least := m.tree[1]
	m.at = &m.cursors[least.offset()]
	if next := m.runnerUp(least.offset()); next.hash() == least.hash() && next != sitsOut {
		m.breakTie()
	}
	m.Row.Tag = m.tag
	if !m.at.row.decode(&m.Row) {
		m.err = errMalformed
	}
	return m.err == nil && m.at.Compare(m.span.Last) <= 0
}

// Err returns the error that ended the rows, if one did.
func (m *Merger) Err() error { return m.err }

// nextTag enters the cursors that are at the least tag, and reports whether there are any.
func (m *Merger) nextTag() (found bool) {
	for i := range m.cursors {
		if c := &m.cursors[i]; c.row != nil && (!found || c.Tag < m.tag) {
			m.tag, found = c.Tag, true
		}
	}
	for i := range m.cursors {
		if c := &m.cursors[i]; c.row != nil && c.Tag == m.tag {
			m.enter(c)
		}
	}
	m.at = nil
	return found
}

// enter puts a cursor's row in the tree.
func (m *Merger) enter(c *cursor) {
	least := makeRef(c.Hash, c.index)
	if c.row == nil || c.Tag != m.tag {
		least = sitsOut
	}
	tree, node := m.tree, len(m.cursors)+c.index
	for ; node > 1; node /= 2 {
		tree[node] = least
		least = min(least, tree[node^1])
	}
	tree[1] = least
}

// runnerUp returns the least leaf apart from one cursor's.
func (m *Merger) runnerUp(index int) ref {
	least := ref(sitsOut)
	for node := len(m.cursors) + index; node > 1; node /= 2 {
		least = min(least, m.tree[node^1])
	}
	return least
}

// breakTie picks among the cursors that are at one position, and passes the rows that are replaced.
// The tree has picked the oldest.
func (m *Merger) breakTie() {
	for i := m.at.index + 1; i < len(m.cursors); i++ {
		if c := &m.cursors[i]; c.Position == m.at.Position && c.row != nil {
			order := compareKeys(c.row, m.at.row)
			if order == 0 {
				m.advance(m.at)
			}
			if order <= 0 {
				m.at = c
			}
		}
	}
}

func (m *Merger) advance(c *cursor) {
	m.step(c)
	m.enter(c)
}

func (m *Merger) step(c *cursor) {
	if len(c.rest) == 0 && !m.nextBlock(c) {
		c.row = nil
		return
	}
	if c.row, c.rest = cutRow(c.rest); c.row == nil {
		m.err = errMalformed
		return
	}
	c.Hash = c.row.hash()
}

func (m *Merger) nextBlock(c *cursor) bool {
	var err error
	if c.Tag, c.rest, err = c.blocks(); err != nil {
		m.err = err
	}
	return err == nil && len(c.rest) > 0
}
