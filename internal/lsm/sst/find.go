package sst

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"sort"
)

// A Finder looks up keys with one tag in files. It keeps its buffers from call to call, and is
// not safe for concurrent use.
type Finder struct {
	Tag  int64
	Keys *Keys
	// Touch, unless it is nil, loads what the caller will need once a key is found, and returns any
	// byte of it.
	Touch func(id int32) byte

	candidates []candidate
	reader     blockReader
	// block is the one being searched, and rest has its rows that have not been passed.
	block   int
	rest    []byte
	row     Row
	touched byte // keeps the loads that only warm the cache
}

// A candidate is a probe that has passed a file's filter, with the blocks that may have its rows.
type candidate struct{ probe, from, until int32 }

// Find calls found with each of a file's rows that has the key of a probe, and that probe's
// index. The rows come in order, and may be tombstones or have expired.
func (f *Finder) Find(ctx context.Context, file *File, probes []Probe, found func(probe int, row *Row)) error {
	if err := f.sift(ctx, file, probes); err != nil {
		return err
	}
	f.block, f.row.Tag = -1, f.Tag
	for i, c := range f.candidates {
		if i%touchAhead == 0 {
			f.touch(probes, f.candidates[i:min(i+touchAhead, len(f.candidates))])
		}
		for block := max(int(c.from), f.block); block < int(c.until); block++ {
			if err := f.moveTo(ctx, block, f.candidates[i:]); err != nil {
				return err
			}
			if err := f.search(&probes[c.probe], int(c.probe), found); err != nil {
				return err
			}
			if len(f.rest) > 0 { // The next probe may have the same hash, and rows in this block.
				break
			}
		}
	}
	return nil
}

const touchAhead = 64

// touch loads the keys of some candidates, so that those cache misses overlap.
func (f *Finder) touch(probes []Probe, candidates []candidate) {
	var touched byte
	for _, c := range candidates {
		if p := &probes[c.probe]; p.from < p.until {
			touched |= f.Keys.data[p.from] | f.Keys.data[p.until-1]
		}
	}
	for i := 0; i < len(candidates) && f.Touch != nil; i++ {
		touched |= f.Touch(probes[candidates[i].probe].ID)
	}
	f.touched = touched
}

// Prefetch downloads, all at once, what Find would read.
func (f *Finder) Prefetch(ctx context.Context, file *File, probes []Probe) error {
	if err := f.sift(ctx, file, probes); err != nil || file.Unsorted { // Such a file is now all in memory.
		return err
	}
	segment, start := file.Place()
	var offsets []int
	for _, c := range f.candidates {
		offsets = append(offsets, start+int(f.reader.index.offsets[c.from]))
	}
	return segment.Prefetch(ctx, offsets)
}

// sift sets the candidates, and points the reader at the file.
func (f *Finder) sift(ctx context.Context, file *File, probes []Probe) error {
	f.candidates = f.candidates[:0]
	if !file.Overlaps(Span{Position{f.Tag, 0}, Position{f.Tag, math.MaxUint32}}) {
		return nil
	}
	file, err := file.inOrder(ctx)
	if err != nil {
		return err
	}
	from := sort.Search(len(probes), func(i int) bool { return Position{f.Tag, probes[i].hash}.Compare(file.First) >= 0 })
	until := sort.Search(len(probes), func(i int) bool { return Position{f.Tag, probes[i].hash}.Compare(file.Last) > 0 })
	if from >= until {
		return nil
	}
	loaded, err := file.loadFilter(ctx)
	if err != nil {
		return err
	}
	filter, spread := *loaded, file.spreader()
	for i := from; i < until; i++ {
		if p := &probes[i]; len(filter) == 0 || filter.Check(spread.apply(filterKey(Position{f.Tag, p.hash}, p.filter))) {
			f.candidates = append(f.candidates, candidate{probe: int32(i)})
		}
	}
	if len(f.candidates) == 0 {
		return nil
	}
	x, err := file.loadIndex(ctx)
	if err != nil {
		return err
	}
	f.reader = blockReader{file: file, index: x, data: f.reader.data}
	for i := range f.candidates {
		c := &f.candidates[i]
		from, until := x.blocksAt(Position{f.Tag, probes[c.probe].hash})
		c.from, c.until = int32(from), int32(until)
	}
	return nil
}

// moveTo makes a block the one being searched. If it must read that, it also reads the blocks
// of the next candidates, while the gaps between them cost less than another system call would.
func (f *Finder) moveTo(ctx context.Context, block int, candidates []candidate) (err error) {
	const cheapGap = 6 << 10
	if block == f.block {
		return nil
	}
	if !f.reader.has(block) {
		offsets, until := f.reader.index.offsets, block+1
		for _, c := range candidates {
			if int(offsets[c.from])-int(offsets[until]) > cheapGap || int(offsets[c.until])-int(offsets[block]) > readAhead {
				break
			}
			until = max(until, int(c.until))
		}
		if err := f.reader.load(ctx, block, until); err != nil {
			return err
		}
	}
	f.block = block
	f.rest, err = f.reader.rows(ctx, block)
	return err
}

// skipBelow is the quick way past the short rows whose hashes are below one.
func skipBelow(rows []byte, hash uint32) []byte {
	at := 0
	for at+hashBytes < len(rows) && binary.LittleEndian.Uint32(rows[at:]) < hash {
		size := int(rows[at+hashBytes])
		if size >= 0x80 || at+hashBytes+size >= len(rows) {
			break
		}
		at += hashBytes + 1 + size
	}
	return rows[at:]
}

// search passes the block's rows up to and including those of a probe.
func (f *Finder) search(p *Probe, index int, found func(int, *Row)) error {
	f.rest = skipBelow(f.rest, p.hash)
	for rest := f.rest; len(rest) > 0; f.rest = rest {
		var row encoded
		if row, rest = cutRow(rest); row == nil {
			return errMalformed
		}
		if hash := row.hash(); hash < p.hash {
			continue
		} else if hash > p.hash {
			return nil
		}
		if !row.decode(&f.row) {
			return errMalformed
		}
		if order := bytes.Compare(f.row.Key, f.Keys.key(p)); order > 0 {
			return nil
		} else if order == 0 {
			found(index, &f.row)
		}
	}
	return nil
}
