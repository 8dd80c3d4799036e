package sst_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/state"
)

const checksumBytes = 4

func sealed(data, block []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(data, block...), segment.Checksum(block))
}

// forge returns a file whose checksums are right, whatever its parts are. Its filter passes
// every key. With no index it is a file of one block.
func forge(rows, wakes, index []byte) *sst.File {
	s := sst.Summary{Rows: 1, First: sst.Everything.First, Last: sst.Everything.Last, FirstWake: 1, LastWake: math.MaxInt64}
	data := sealed(nil, rows)
	s.WakesAt = len(data)
	data = sealed(data, wakes)
	s.FilterAt = len(data)
	s.IndexAt = len(data)
	if len(index) > 0 {
		data = sealed(data, slices.Repeat([]byte{0xff}, 32))
		s.IndexAt = len(data)
		data = sealed(data, index)
	}
	s.Bytes = len(data)
	return sst.NewFile(s, segment.InMemory(data), 0, sst.NewBudget(0))
}

// partsOf returns the arguments of forge for a file that has one block of rows and one of wakes.
func partsOf(f *sst.File) (rows, wakes, index []byte) {
	in, _ := f.Place()
	data := in.Unstored()
	var w codec.Writer
	w.Uint(1) // There is one tag, with one block, whose hash and offset are zero.
	w.Int(f.First.Tag)
	w.Uint(1)
	w.Bytes = append(w.Bytes, make([]byte, 8)...)
	w.Int(f.FirstWake)
	return data[:f.WakesAt-checksumBytes], data[f.WakesAt : f.FilterAt-checksumBytes], w.Bytes
}

// readEachWay returns the errors of a merge of the file with itself, a lookup, and the other reads.
func readEachWay(ctx context.Context, file *sst.File) []error {
	always := sst.Period{Until: math.MaxInt64}
	var w sst.Writer
	m := sst.Merge(sst.Everything, []sst.Blocks{file.Blocks(ctx, sst.Everything), file.Blocks(ctx, sst.Everything)})
	for m.Next() {
		w.Copy(m)
	}
	finder := sst.Finder{Keys: new(sst.Keys)}
	for _, key := range []string{"", "a", "b", "c"} {
		finder.Keys.Add([]byte(key), 0)
	}
	_, tagsErr := file.Tags(ctx)
	_, bytesErr := file.WakingBytes(ctx, always)
	return []error{
		m.Err(), tagsErr, bytesErr,
		finder.Find(ctx, file, finder.Keys.Sorted(), func(int, *sst.Row) {}),
		file.Waking(ctx, always, shard.Hashes{Last: math.MaxUint32}, func(*sst.Row) {}),
	}
}

func FuzzAFileWithRightChecksums(f *testing.F) {
	rows, wakes, index := partsOf(fileOf(sst.NewBudget(0),
		sst.Row{Value: []byte("v")},
		sst.Row{Key: []byte("a"), Sub: []byte("s"), Value: []byte("v"), Touched: 1, Timer: 2, Wake: 3},
		sst.Row{Key: []byte("b"), Timer: 4, Wake: 4},
	))
	require.NoError(f, errors.Join(readEachWay(f.Context(), forge(rows, wakes, index))...), "the first seed should be whole")
	f.Add(rows, wakes, index)
	f.Add(rows, wakes, []byte{})
	f.Add(rows[:len(rows)-1], wakes, index)
	f.Add(rows, wakes[1:], index)
	f.Add(rows, wakes, index[:len(index)-2])

	// This row has no key and is at the last position, as a sequence that has ended is.
	rows, wakes, index = partsOf(fileOf(sst.NewBudget(0), sst.Row{Tag: math.MaxInt64, Wake: 1}))
	f.Add(slices.Concat([]byte{0xff, 0xff, 0xff, 0xff}, rows[4:]), wakes, index)

	f.Fuzz(func(t *testing.T, rows, wakes, index []byte) {
		for _, err := range readEachWay(t.Context(), forge(rows, wakes, index)) {
			if err != nil {
				require.ErrorIs(t, err, state.ErrCorrupt)
			}
		}
	})
}
