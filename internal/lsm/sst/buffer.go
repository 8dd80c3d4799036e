package sst

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/weirstream/weir/internal/shard"
)

// MaxBytes is the most that a row may take, and that a buffer may hold before one more is added.
const MaxBytes = 1 << 30

// A Buffer gathers rows in any order, and sorts them. Of rows that replace each other it keeps
// the last. The zero value is ready to use.
type Buffer struct {
	// data has the rows, whose hashes are left zero until they are sorted.
	data []byte
	// Each section has the rows of one tag. Until they are sorted, a tag may have several, and
	// each starts at an offset in the data. Afterwards it starts at an index in refs.
	sections    []section
	refs, spare []ref
	sorted      bool
	summary     Summary
}

// A section lasts from where it starts up to where the next does.
type section struct {
	tag   int64
	first int
}

// Add copies a row.
func (b *Buffer) Add(r *Row) {
	if n := len(b.sections); n == 0 || b.sections[n-1].tag != r.Tag {
		b.sections = append(b.sections, section{r.Tag, len(b.data)})
	}
	if need := len(r.Key) + len(r.Sub) + len(r.Value) + 64; cap(b.data)-len(b.data) < need {
		b.data = slices.Grow(b.data, max(need, len(b.data))) // Append would copy a large one many more times.
	}
	b.data = r.appendTo(b.data, 0)
	b.summary.count(r)
}

// endOf returns where a section's rows end in the data, until they are sorted.
func (b *Buffer) endOf(section int) int {
	if section+1 < len(b.sections) {
		return b.sections[section+1].first
	}
	return len(b.data)
}

// hashRows sets each row's hash, and gives it a ref. It reports whether the rows are well formed.
func (b *Buffer) hashRows() bool {
	b.refs = slices.Grow(b.refs, b.summary.Rows)
	for i := range b.sections {
		at, end := b.sections[i].first, b.endOf(i)
		b.sections[i].first = len(b.refs)
		for at < end {
			row, _ := cutRow(b.data[at:end])
			flags, _ := blobEnd(row, hashBytes)
			key, keyEnd := row.blob(flags + 1)
			if keyEnd > len(row) {
				return false
			}
			hash := shard.Hash(key)
			binary.LittleEndian.PutUint32(row, hash)
			b.refs = append(b.refs, makeRef(hash, at))
			at += len(row)
		}
	}
	return true
}

// Bytes returns the size of the rows.
func (b *Buffer) Bytes() int { return len(b.data) }

// Reset empties the buffer. It keeps the memory unless little of it was in use.
func (b *Buffer) Reset() {
	if cap(b.data) > 8*len(b.data)+4096 {
		*b = Buffer{}
	}
	*b = Buffer{data: b.data[:0], sections: b.sections[:0], refs: b.refs[:0], spare: b.spare}
}

func (b *Buffer) row(r ref) encoded {
	row, _ := cutRow(b.data[r.offset():])
	return row
}

func (b *Buffer) refsOf(section int) []ref {
	if section+1 < len(b.sections) {
		return b.refs[b.sections[section].first:b.sections[section+1].first]
	}
	return b.refs[b.sections[section].first:]
}

// Sort must come after the last Add, and before the buffer is read. A second call does nothing.
func (b *Buffer) Sort() {
	if !b.sorted {
		b.hashRows()
		b.sortRows()
	}
}

func (b *Buffer) sortRows() {
	b.sorted = true
	if len(b.sections) > 1 {
		b.groupByTag()
	}
	for i := range b.sections {
		refs := b.refsOf(i)
		b.spare = sortRefs(refs, b.spare)
		for same := range collisions(refs) {
			b.sortByKey(same)
		}
	}
}

// groupByTag leaves one section for each tag, in order.
func (b *Buffer) groupByTag() {
	order := make([]int, len(b.sections))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(b.sections[i].tag, b.sections[j].tag) })
	var sections []section
	refs := b.spare[:0]
	for _, i := range order {
		if n := len(sections); n == 0 || sections[n-1].tag != b.sections[i].tag {
			sections = append(sections, section{b.sections[i].tag, len(refs)})
		}
		refs = append(refs, b.refsOf(i)...)
	}
	b.sections, b.refs, b.spare = sections, refs, b.refs
}

// replaced is the offset in the ref of a row that a later one replaces.
const replaced = math.MaxUint32

// sortByKey sorts rows that have one hash.
func (b *Buffer) sortByKey(refs []ref) {
	slices.SortStableFunc(refs, func(x, y ref) int { return compareKeys(b.row(x), b.row(y)) })
	for i := range len(refs) - 1 {
		if compareKeys(b.row(refs[i]), b.row(refs[i+1])) == 0 {
			refs[i] |= replaced
		}
	}
}

// Split cuts all positions into at most n spans, with about as many of the rows in each.
func (b *Buffer) Split(n int) []Span {
	spans := []Span{Everything}
	for part := 1; part < n; part++ {
		at := part * len(b.refs) / n
		section := sort.Search(len(b.sections), func(i int) bool { return b.sections[i].first > at }) - 1
		cut := Position{b.sections[section].tag, min(b.refs[at].hash(), math.MaxUint32-1)}
		if last := &spans[len(spans)-1]; cut.Compare(last.First) >= 0 {
			last.Last = cut
			spans = append(spans, Span{Position{cut.Tag, cut.Hash + 1}, Everything.Last})
		}
	}
	return spans
}

// Blocks returns the rows within a span.
func (b *Buffer) Blocks(span Span) Blocks {
	section, block := -1, []byte(nil)
	var refs []ref
	return func() (int64, []byte, error) {
		for block = block[:0]; len(block) == 0; {
			if len(refs) == 0 {
				if section++; section >= len(b.sections) {
					return 0, nil, nil
				}
				refs = b.within(section, span)
			}
			block, refs = b.gather(block, refs)
		}
		return b.sections[section].tag, block, nil
	}
}

func (b *Buffer) within(section int, span Span) []ref {
	tag, refs := b.sections[section].tag, b.refsOf(section)
	from := sort.Search(len(refs), func(i int) bool { return Position{tag, refs[i].hash()}.Compare(span.First) >= 0 })
	until := sort.Search(len(refs), func(i int) bool { return Position{tag, refs[i].hash()}.Compare(span.Last) > 0 })
	return refs[from:until]
}

// gather appends the rows of the first few refs to a block, and returns the other refs.
func (b *Buffer) gather(block []byte, refs []ref) ([]byte, []ref) {
	var sizes [64]byte
	some := refs[:min(len(refs), len(sizes))]
	for i, r := range some { // This loop has no branch to mispredict, so its cache misses overlap.
		sizes[i] = b.data[min(r.offset(), len(b.data)-1-hashBytes)+hashBytes]
	}
	for i, r := range some {
		switch {
		case uint32(r) == replaced:
		case sizes[i] < 0x80:
			block = append(block, b.data[r.offset():][:hashBytes+1+int(sizes[i])]...)
		default:
			block = append(block, b.row(r)...)
			if len(block) > readAhead {
				return block, refs[i+1:]
			}
		}
	}
	return block, refs[len(some):]
}
