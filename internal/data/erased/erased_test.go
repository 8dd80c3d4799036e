package erased_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/data/erased"
)

func TestASliceMatchesAGoSlice(t *testing.T) {
	type record struct {
		Name  string
		Small int8
	}
	compareWithGo(t, func(n int) record { return record{fmt.Sprint(n), int8(n)} })
	compareWithGo(t, func(n int) *int { return &n })
	compareWithGo(t, func(n int) byte { return byte(n) })
	compareWithGo(t, func(int) struct{} { return struct{}{} })
}

func compareWithGo[T any](t *testing.T, element func(int) T) {
	random := rand.New(rand.NewPCG(1, 2))
	var got erased.Slice
	var want []T
	for step := range 500 {
		more := make([]T, 1+random.IntN(9))
		for i := range more {
			more[i] = element(random.Int())
		}
		switch random.IntN(4) {
		case 0:
			from := random.IntN(len(want) + 1)
			until := from + random.IntN(len(want)-from+1)
			got, want = got.Sub(from, until), want[from:until]
		case 1:
			last := int32(len(more) - 1)
			got, want = got.Pick(erased.Of(more), []int32{last, 0, last}), append(want, more[last], more[0], more[last])
		default:
			got, want = got.Append(erased.Of(more)), append(want, more...)
		}
		if step%100 == 0 {
			runtime.GC()
		}
		var joined []T
		for chunk := range got.Chunks(3) {
			require.LessOrEqual(t, chunk.Len(), 3)
			joined = append(joined, erased.As[T](chunk)...)
		}
		require.Equal(t, slices.Concat(want), slices.Concat(joined))
	}
	got.Clear()
	assert.Equal(t, make([]T, len(want)), erased.As[T](got))
}

func TestMisuseIsCaught(t *testing.T) {
	s := erased.Of(make([]int32, 2, 3))
	assert.Panics(t, func() { erased.As[int64](s) })
	assert.Panics(t, func() { s.Sub(0, 4) })
	assert.Panics(t, func() { s.Sub(2, 1) })
	assert.Panics(t, func() { erased.Slice{}.Pick(s, []int32{2}) })
}

func TestWeighCountsWhatRecordsReferTo(t *testing.T) {
	assert.Equal(t, 100*(erased.Of([]string{}).Size()+5), erased.Of(slices.Repeat([]string{"hello"}, 100)).Weigh())
	assert.Zero(t, erased.Slice{}.Weigh())
}
