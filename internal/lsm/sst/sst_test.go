package sst_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
)

// Package lsm tests files as part of a tree. These tests are of what a tree's results do not show,
// or its model does not reach.

func bufferOf(rows ...sst.Row) *sst.Buffer {
	var b sst.Buffer
	for i := range rows {
		b.Add(&rows[i])
	}
	b.Sort()
	return &b
}

func fileOf(budget *sst.Budget, rows ...sst.Row) *sst.File {
	var w sst.Writer
	for m := sst.Merge(sst.Everything, []sst.Blocks{bufferOf(rows...).Blocks(sst.Everything)}); m.Next(); {
		w.Copy(m)
	}
	return w.Finish(budget)
}

func numbered(n int) (rows []sst.Row) {
	for i := range n {
		rows = append(rows, sst.Row{Key: fmt.Append(nil, i), Value: []byte("value")})
	}
	return rows
}

func describe(r *sst.Row) string {
	return fmt.Sprintf("%d %s/%s=%s %d %d %d", r.Tag, r.Key, r.Sub, r.Value, r.Touched, r.Timer, r.Wake)
}

func describeAll(t *testing.T, span sst.Span, blocks sst.Blocks) (rows []string) {
	m := sst.Merge(span, []sst.Blocks{blocks})
	for m.Next() {
		rows = append(rows, describe(&m.Row))
	}
	require.NoError(t, m.Err())
	return rows
}

func TestEachShapeOfRowSurvivesAFile(t *testing.T) {
	rows := []sst.Row{{}, {Tag: -5, Touched: -1, Timer: -2, Wake: -3}, {Tag: sst.Never, Timer: 7, Wake: 7}, {Wake: 1}}
	for _, around := range []int{1 << 7, 1 << 14} { // A length takes another byte at these sizes.
		for size := around - 6; size <= around; size++ {
			long := []byte(strings.Repeat("x", size))
			rows = append(rows, sst.Row{Key: long, Value: []byte("v")}, sst.Row{Sub: long, Touched: 1}, sst.Row{Value: long})
		}
	}
	for _, row := range rows {
		got := describeAll(t, sst.Everything, fileOf(sst.NewBudget(0), row).Blocks(t.Context(), sst.Everything))
		require.Equal(t, []string{describe(&row)}, got)
	}
}

// Large buffers are sorted by another algorithm than small ones.
func TestABufferSortsItsRowsAndKeepsTheLast(t *testing.T) {
	for seed, n := range []int{1, 511, 512, 3000, 3000, 20000} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			rows := make([]sst.Row, n)
			for i := range rows {
				rows[i] = sst.Row{Tag: random.Int64N(int64(max(seed-2, 1))), Key: fmt.Append(nil, random.IntN(n)), Value: fmt.Append(nil, i)}
			}
			b, want := bufferOf(rows...), sortedPlainly(rows)
			for _, parts := range []int{0, 2, 7} {
				var got []string
				for _, span := range b.Split(parts) {
					part := describeAll(t, span, b.Blocks(span))
					require.LessOrEqual(t, len(part), len(want)/max(parts-1, 1)+1, "the parts are uneven")
					got = append(got, part...)
				}
				require.True(t, slices.Equal(want, got), "the rows differ in %d parts", parts)
			}
		})
	}
}

func sortedPlainly(rows []sst.Row) (described []string) {
	last := map[string]sst.Row{}
	for _, r := range rows {
		last[fmt.Sprintf("%d %s", r.Tag, r.Key)] = r
	}
	for _, r := range slices.SortedFunc(maps.Values(last), func(a, b sst.Row) int {
		return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(shard.Hash(a.Key), shard.Hash(b.Key)))
	}) {
		described = append(described, describe(&r))
	}
	return described
}

func TestABufferGivesUpMemoryThatItNoLongerNeeds(t *testing.T) {
	b := bufferOf(numbered(5000)...)
	b.Reset()
	assert.Greater(t, b.Memory(), 100<<10)
	b.Add(&sst.Row{})
	b.Reset()
	assert.Zero(t, b.Memory())
}

func TestASummaryDescribesItsRows(t *testing.T) {
	value := []byte("v")
	s := fileOf(sst.NewBudget(0), sst.Row{Tag: 9}, sst.Row{Tag: 4, Value: value, Wake: 8}, sst.Row{Tag: 2, Value: value, Wake: 6}).Summary
	require.NoError(t, s.Validate())
	s.WakesAt, s.FilterAt, s.IndexAt, s.Bytes = 0, 0, 0, 0
	assert.Equal(t, sst.Summary{Rows: 3, Tombstones: 1, First: sst.Position{Tag: 2}, Last: sst.Position{Tag: 9}, Expiry: 4, FirstWake: 6, LastWake: 8}, s)
}

// countFound looks for the keys of some rows in a file.
func countFound(t *testing.T, file *sst.File, rows []sst.Row) (found int) {
	finder := sst.Finder{Keys: new(sst.Keys)}
	for _, r := range rows {
		finder.Keys.Add(r.Key, 0)
	}
	require.NoError(t, finder.Find(t.Context(), file, finder.Keys.Sorted(), func(int, *sst.Row) { found++ }))
	return found
}

func TestAFileKeepsWhatFitsInTheBudget(t *testing.T) {
	rows := numbered(2000)
	s := fileOf(sst.NewBudget(0), rows[:1000]...).Summary
	filter, both := s.IndexAt-s.FilterAt, s.Bytes-s.FilterAt
	for limit, used := range map[int]int{0: 0, both - 1: filter, both: both, 10 * both: both} {
		budget := sst.NewBudget(limit)
		file := fileOf(budget, rows[:1000]...)
		for range 2 {
			assert.Equal(t, 1000, countFound(t, file, rows))
			assert.Equal(t, used, budget.Used())
		}
		file.Close()
		assert.Zero(t, budget.Used())
	}
}
