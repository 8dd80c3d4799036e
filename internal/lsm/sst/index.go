package sst

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/weirstream/weir/internal/data/codec"
)

// An index says where a file's blocks are.
type index struct {
	// Each section has the blocks of one tag.
	sections []section
	// hashes has that of each block's first row, and offsets where each block starts. Once
	// decoded, offsets also has where the last one ends.
	hashes, offsets []uint32
	// wakes has the first time in each block of wakes.
	wakes []int64
}

func (x *index) appendTo(data []byte) []byte {
	w := codec.Writer{Bytes: data}
	w.Uint(uint64(len(x.sections)))
	for i, s := range x.sections {
		from, until := x.blocksOf(i)
		w.Int(s.tag)
		w.Uint(uint64(until - from))
		for block := from; block < until; block++ {
			w.Bytes = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(w.Bytes, x.hashes[block]), x.offsets[block])
		}
	}
	for _, at := range x.wakes {
		w.Int(at)
	}
	return w.Bytes
}

// indexOfOneBlock returns the index that a file of one block leaves out.
func indexOfOneBlock(s *Summary) *index {
	x := &index{sections: []section{{tag: s.First.Tag}}, hashes: []uint32{s.First.Hash}, offsets: []uint32{0, uint32(s.WakesAt)}}
	if s.FilterAt > s.WakesAt {
		x.wakes = []int64{s.FirstWake}
	}
	return x
}

// decodeIndex returns nil unless data is an index that fits the summary.
func decodeIndex(data []byte, s *Summary) *index {
	const blockEntry = 8
	x := &index{hashes: make([]uint32, 0, len(data)/blockEntry), offsets: make([]uint32, 0, len(data)/blockEntry+1)}
	r := codec.Reader{Bytes: data}
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		x.sections = append(x.sections, section{r.Int(), len(x.hashes)})
		blocks := r.Uint()
		if blocks == 0 || blocks > uint64(len(r.Bytes)/blockEntry) {
			return nil
		}
		for ; blocks > 0; blocks, r.Bytes = blocks-1, r.Bytes[blockEntry:] {
			x.hashes = append(x.hashes, binary.LittleEndian.Uint32(r.Bytes))
			x.offsets = append(x.offsets, binary.LittleEndian.Uint32(r.Bytes[hashBytes:]))
		}
	}
	x.offsets = append(x.offsets, uint32(s.WakesAt))
	for r.More() {
		x.wakes = append(x.wakes, r.Int())
	}
	if r.Err != nil || !slices.IsSorted(x.offsets) || len(x.wakes) != (s.FilterAt-s.WakesAt+wakeBlockBytes-1)/wakeBlockBytes {
		return nil
	}
	return x
}

func (x *index) blocksOf(section int) (from, until int) {
	if section+1 < len(x.sections) {
		return x.sections[section].first, x.sections[section+1].first
	}
	return x.sections[section].first, len(x.hashes)
}

// sectionFrom returns the first section whose tag is not below a given one.
func (x *index) sectionFrom(tag int64) int {
	return sort.Search(len(x.sections), func(i int) bool { return x.sections[i].tag >= tag })
}

func (x *index) tagOf(block int) int64 {
	return x.sections[sort.Search(len(x.sections), func(i int) bool { return x.sections[i].first > block })-1].tag
}

// blocksAt returns the blocks that may have rows at a position. If there are none, it returns
// where they would be.
func (x *index) blocksAt(p Position) (from, until int) {
	section := x.sectionFrom(p.Tag)
	if section == len(x.sections) {
		return len(x.hashes), len(x.hashes)
	}
	first, end := x.blocksOf(section)
	if x.sections[section].tag != p.Tag {
		return first, first
	}
	before, _ := slices.BinarySearch(x.hashes[first:end], p.Hash)
	for until = first + before; until < end && x.hashes[until] == p.Hash; {
		until++
	}
	return first + max(before-1, 0), until
}

// blocksIn returns the blocks that may have rows within a span.
func (x *index) blocksIn(span Span) (from, until int) {
	from, _ = x.blocksAt(span.First)
	_, until = x.blocksAt(span.Last)
	return from, max(from, until)
}
