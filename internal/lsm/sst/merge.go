package sst

import "github.com/weirstream/weir/internal/lsm/segment"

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
type Merger struct {
	// Row is the row that Next has moved to.
	Row Row

	span    Span
	heap    []*cursor // the first is at Row
	started bool
	err     error
}

// A cursor is at one row of a sequence.
type cursor struct {
	Position
	row    encoded
	rest   []byte // of the block
	blocks Blocks
	rank   int // among the sequences
}

var errMalformed = segment.Corruptf("a row cannot be decoded")

// Merge returns a merger of the rows within a span. The sequences are given oldest first.
func Merge(span Span, sequences []Blocks) *Merger {
	m := &Merger{span: span}
	for rank, blocks := range sequences {
		c := &cursor{blocks: blocks, rank: rank}
		more := m.step(c)
		for more && c.Compare(span.First) < 0 {
			more = m.step(c)
		}
		if more {
			m.heap = append(m.heap, c)
		}
	}
	for i := len(m.heap) / 2; i >= 0; i-- {
		m.siftDown(i)
	}
	return m
}

// Next moves to the next row, and reports whether there is one.
func (m *Merger) Next() bool {
	if m.started && len(m.heap) > 0 {
		m.advance(0)
	}
	m.started = true
	if len(m.heap) == 0 || m.err != nil || m.heap[0].Compare(m.span.Last) > 0 {
		return false
	}
	first := m.heap[0]
	m.skipReplaced(first, 1)
	m.skipReplaced(first, 2)
	m.Row.Tag = first.Tag
	if !first.row.decode(&m.Row) {
		m.err = errMalformed
	}
	return m.err == nil
}

// Err returns the error that ended the rows, if one did.
func (m *Merger) Err() error { return m.err }

// skipReplaced advances a child of the heap's root for as long as the root replaces its row.
func (m *Merger) skipReplaced(first *cursor, child int) {
	for child < len(m.heap) && m.heap[child].Position == first.Position && m.heap[child].row != nil && compareKeys(m.heap[child].row, first.row) == 0 {
		m.advance(child)
	}
}

// advance moves a cursor in the heap to its next row. One that has none stays in the heap,
// after every row, so that no other cursor has to move up past its parent.
func (m *Merger) advance(i int) {
	if c := m.heap[i]; !m.step(c) {
		c.Position, c.row = Everything.Last, nil
	}
	m.siftDown(i)
	if m.heap[0].row == nil {
		m.heap = nil
	}
}

func (m *Merger) step(c *cursor) bool {
	if len(c.rest) == 0 {
		var err error
		if c.Tag, c.rest, err = c.blocks(); err != nil {
			m.err = err
			return false
		}
		if len(c.rest) == 0 {
			return false
		}
	}
	if c.row, c.rest = cutRow(c.rest); c.row == nil {
		m.err = errMalformed
		return false
	}
	c.Hash = c.row.hash()
	return true
}

func (m *Merger) siftDown(i int) {
	for heap := m.heap; ; {
		child := 2*i + 1
		if child >= len(heap) {
			return
		}
		if child+1 < len(heap) && heap[child+1].precedes(heap[child]) {
			child++
		}
		if !heap[child].precedes(heap[i]) {
			return
		}
		heap[i], heap[child], i = heap[child], heap[i], child
	}
}

func (c *cursor) precedes(d *cursor) bool {
	if c.Tag == d.Tag && c.Hash != d.Hash {
		return c.Hash < d.Hash
	}
	return c.precedesSlowly(d)
}

func (c *cursor) precedesSlowly(d *cursor) bool {
	switch {
	case c.Tag != d.Tag:
		return c.Tag < d.Tag
	case c.row == nil || d.row == nil:
		return c.row != nil
	}
	order := compareKeys(c.row, d.row)
	return order < 0 || order == 0 && c.rank > d.rank
}
