package sst

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/bloom"

	"github.com/weirstream/weir/internal/lsm/segment"
)

// A lookup reads one block, so blocks are small. Each costs eight bytes of memory in the index,
// so one of long rows is allowed to be larger.
const (
	blockBytes     = 512
	blockRows      = 24
	longBlockBytes = 4 << 10

	// filterBits for each key let about one absent key in 200 past a filter.
	filterBits    = 12
	wakesInBlock  = 256
	wakeBytes     = timeBytes + hashBytes
	checksumBytes = 4
)

// A Writer makes files of the rows that mergers give. The zero value is ready to use.
type Writer struct {
	data    []byte
	summary Summary
	index   index
	keys    []uint64 // for the filter
	wakes   []wake
	// These are about the block that is being written.
	blockStart, rowsInBlock int
}

// A wake says that a row with a hash has a [Row.Wake].
type wake struct {
	at   int64
	hash uint32
}

// Expect says about how many bytes of rows the next file will have.
func (w *Writer) Expect(bytes int) { w.data = slices.Grow(w.data, bytes+bytes/8) }

// Bytes returns the size of the file so far.
func (w *Writer) Bytes() int { return len(w.data) }

// Copy adds the row that a merger is at.
func (w *Writer) Copy(m *Merger) {
	w.note(m.at.Position, &m.Row)
	w.data = append(w.data, m.at.row...)
}

// Delete adds a tombstone for the row that a merger is at.
func (w *Writer) Delete(m *Merger) {
	at, tombstone := m.at, Row{Tag: m.Row.Tag, Key: m.Row.Key, Sub: m.Row.Sub}
	w.note(at.Position, &tombstone)
	w.data = tombstone.appendTo(w.data, at.Hash)
}

// note comes before each row's bytes.
func (w *Writer) note(at Position, row *Row) {
	size := len(w.data) - w.blockStart
	if size == 0 || at.Tag != w.summary.Last.Tag || size >= blockBytes && w.rowsInBlock >= blockRows || size >= longBlockBytes {
		w.startBlock(at)
	}
	w.rowsInBlock++
	w.summary.add(at, row)
	if key := filterKey(at, hashOfKey(row.Key)); len(w.keys) == 0 || w.keys[len(w.keys)-1] != key {
		w.keys = append(w.keys, key)
	}
	if row.Wake != 0 {
		w.wakes = append(w.wakes, wake{row.Wake, at.Hash})
	}
}

func (w *Writer) startBlock(at Position) {
	w.endBlock()
	if n := len(w.index.sections); n == 0 || w.index.sections[n-1].tag != at.Tag {
		w.index.sections = append(w.index.sections, section{at.Tag, len(w.index.hashes)})
	}
	w.index.hashes = append(w.index.hashes, at.Hash)
	w.index.offsets = append(w.index.offsets, uint32(len(w.data)))
}

// endBlock adds a checksum to what has been written since the last one, if anything has.
func (w *Writer) endBlock() {
	if len(w.data) > w.blockStart {
		w.data = binary.LittleEndian.AppendUint32(w.data, segment.Checksum(w.data[w.blockStart:]))
	}
	w.blockStart, w.rowsInBlock = len(w.data), 0
}

// Finish returns a file of the rows, of which there must be some, and starts another. The
// file is in memory.
func (w *Writer) Finish(budget *Budget) *File {
	w.endBlock()
	s := &w.summary
	s.WakesAt = len(w.data)
	w.writeWakes()
	s.FilterAt = len(w.data)
	s.IndexAt = len(w.data)
	if len(w.index.hashes) > 1 {
		w.writeFilter()
		s.IndexAt = len(w.data)
		w.data = w.index.appendTo(w.data)
		w.endBlock()
	}
	s.Bytes = len(w.data)
	if cap(w.data) > 2*len(w.data) { // The file may stay in memory for long.
		w.data = slices.Clone(w.data)
	}

	file := NewFile(*s, segment.InMemory(w.data), 0, budget)
	*w = Writer{keys: w.keys[:0], wakes: w.wakes[:0]}
	return file
}

func (w *Writer) writeWakes() {
	slices.SortFunc(w.wakes, func(a, b wake) int { return cmp.Compare(a.at, b.at) })
	for block := range slices.Chunk(w.wakes, wakesInBlock) {
		w.index.wakes = append(w.index.wakes, block[0].at)
		for _, wake := range block {
			w.data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(w.data, uint64(wake.at)), wake.hash)
		}
		w.endBlock()
	}
}

func (w *Writer) writeFilter() {
	filter := make(bloom.SplitBlockFilter, bloom.NumSplitBlocksOf(int64(len(w.keys)), filterBits))
	spread := w.summary.spreader()
	for i, key := range w.keys {
		w.keys[i] = spread.apply(key)
	}
	filter.InsertBulk(w.keys)
	w.data = append(w.data, filter.Bytes()...)
	w.endBlock()
}
