package sst

import (
	"context"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/weirstream/weir/internal/shard"
)

const wakeBlockBytes = wakesInBlock*wakeBytes + checksumBytes

// A Period is the times after After, up to and including Until.
type Period struct{ After, Until int64 }

func (p Period) has(at int64) bool { return p.After < at && at <= p.Until }

func (s *Summary) wakesIn(p Period) bool { return s.LastWake > p.After && s.FirstWake <= p.Until }

// wakeBlocks returns the blocks of wakes that may have times in a period.
func (f *File) wakeBlocks(ctx context.Context, p Period) (from, until int, _ error) {
	if !f.wakesIn(p) {
		return 0, 0, nil
	}
	_, x, err := f.open(ctx)
	if err != nil {
		return 0, 0, err
	}
	after := func(at int64) int { return sort.Search(len(x.wakes), func(i int) bool { return x.wakes[i] > at }) }
	return max(after(p.After)-1, 0), after(p.Until), nil
}

// WakingBytes returns at least about the size of the rows that wake in a period.
func (f *File) WakingBytes(ctx context.Context, p Period) (int, error) {
	from, until, err := f.wakeBlocks(ctx, p)
	return min((until-from)*wakesInBlock, f.Rows) * (f.WakesAt / f.Rows), err
}

// Waking calls found with each row, among some hashes, that wakes in a period. The file's rows
// must have no tag.
func (f *File) Waking(ctx context.Context, p Period, among shard.Hashes, found func(*Row)) error {
	if !f.wakesIn(p) {
		return nil
	}
	f, x, err := f.open(ctx)
	if err != nil {
		return err
	}
	hashes, err := f.wakingHashes(ctx, p, among)
	if err != nil {
		return err
	}
	r, next := blockReader{file: f, index: x}, 0
	for _, hash := range hashes {
		from, until := x.blocksAt(Position{Hash: hash})
		for next = max(next, from); next < until; next++ {
			if err := r.eachRow(ctx, next, func(row *Row, hash uint32) {
				if p.has(row.Wake) && among.Has(hash) {
					found(row)
				}
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *File) wakingHashes(ctx context.Context, p Period, among shard.Hashes) (hashes []uint32, _ error) {
	from, until, err := f.wakeBlocks(ctx, p)
	var block []byte
	for i := from; i < until && err == nil; i++ {
		start := f.WakesAt + i*wakeBlockBytes
		block, err = f.readBlock(ctx, block, start, min(start+wakeBlockBytes, f.FilterAt))
		for wakes := block; len(wakes) >= wakeBytes; wakes = wakes[wakeBytes:] {
			if hash := binary.LittleEndian.Uint32(wakes[timeBytes:]); p.has(int64(binary.LittleEndian.Uint64(wakes))) && among.Has(hash) {
				hashes = append(hashes, hash)
			}
		}
	}
	slices.Sort(hashes)
	return hashes, err
}

// eachRow reads one block, and calls visit with each of its rows.
func (r *blockReader) eachRow(ctx context.Context, block int, visit func(row *Row, hash uint32)) error {
	if err := r.load(ctx, block, block+1); err != nil {
		return err
	}
	rest, err := r.rows(ctx, block)
	var row Row
	for len(rest) > 0 {
		var next encoded
		if next, rest = cutRow(rest); next == nil || !next.decode(&row) {
			return errMalformed
		}
		visit(&row, next.hash())
	}
	return err
}
