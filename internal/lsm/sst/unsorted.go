package sst

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
)

// Rows that nothing is reading are often replaced or expire before anything does. A file may
// therefore hold them as they came, and be sorted in memory by its first reader.

// Unsorted returns such a file, in memory. The buffers must have some rows, and not be sorted.
func Unsorted(budget *Budget, buffers []*Buffer) *File {
	s, size := Summary{Unsorted: true, First: Position{Tag: math.MaxInt64}, Last: Position{math.MinInt64, math.MaxUint32}}, checksumBytes
	for _, b := range buffers {
		size += len(b.data) + 2*binary.MaxVarintLen64*len(b.sections)
	}
	w := codec.Writer{Bytes: make([]byte, 0, size)}
	for _, b := range buffers {
		s.include(&b.summary)
		for i, section := range b.sections {
			s.First.Tag, s.Last.Tag = min(s.First.Tag, section.tag), max(s.Last.Tag, section.tag)
			w.Int(section.tag)
			w.Blob(b.data[section.first:b.endOf(i)])
		}
	}
	data := binary.LittleEndian.AppendUint32(w.Bytes, segment.Checksum(w.Bytes))
	s.WakesAt, s.FilterAt, s.IndexAt, s.Bytes = len(data), len(data), len(data), len(data)
	return NewFile(s, segment.InMemory(data), 0, budget)
}

// include adds what another summary has counted.
func (s *Summary) include(other *Summary) {
	s.Rows, s.Tombstones, s.Expiry = s.Rows+other.Rows, s.Tombstones+other.Tombstones, max(s.Expiry, other.Expiry)
	s.noteWake(other.FirstWake)
	s.noteWake(other.LastWake)
}

// inOrder returns the file itself, or a sorted copy if it is not sorted. Sorting again for each
// reader would cost too much, so the copy is kept whether or not the budget has room.
func (f *File) inOrder(ctx context.Context) (*File, error) {
	if !f.Unsorted {
		return f, nil
	}
	return loadOnce(ctx, f, &f.sorted, 0, func() (*File, error) {
		data, err := f.readBlock(ctx, nil, 0, f.Bytes)
		if err != nil {
			return nil, err
		}
		sorted, err := sortFile(data)
		if err == nil {
			f.budget.used.Add(int64(sorted.Bytes))
			f.charged += sorted.Bytes
		}
		return sorted, err
	})
}

// sortFile works within data.
func sortFile(data []byte) (*File, error) {
	b := Buffer{data: data[:0]}
	r := codec.Reader{Bytes: data}
	for r.More() {
		b.sections = append(b.sections, section{r.Int(), len(b.data)})
		b.data = append(b.data, r.Blob()...)
	}
	if r.Err != nil || len(b.data) == 0 || !b.hashRows() {
		return nil, errMalformed
	}
	b.sortRows()
	var w Writer
	w.Expect(len(b.data))
	rows := Merge(Everything, []Blocks{b.Blocks(Everything)})
	for rows.Next() {
		w.Copy(rows)
	}
	if rows.Err() != nil {
		return nil, rows.Err()
	}
	return w.Finish(NewBudget(math.MaxInt)), nil
}
