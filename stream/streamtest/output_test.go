package streamtest_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func TestOutputCatchesAReplayThatDiffers(t *testing.T) {
	h, calls := streamtest.New(stream.Config{}), 0
	defer h.Crash()
	in, out := h.Input[int](), new(streamtest.Output[int])
	h.Deploy(func(job *stream.Job) {
		job.Read("numbers", in).Map(func(n int) int { calls++; return n + calls }).Write("out", out)
	})
	in.Add(10)
	require.NoError(t, h.CrashBeforeCommit())
	assert.ErrorContains(t, h.Tick(), "batch 1 differs when it is repeated: it lacks 11")
	assert.Equal(t, [][]int{{11}}, out.Records())
}

// repeat writes a batch twice, and returns what the output makes of the second.
func repeat[T any](t *testing.T, first, second []T) error {
	var out streamtest.Output[T]
	require.NoError(t, out.Write(t.Context(), stream.Batch[T]{ID: 1, Records: first}))
	defer func() { assert.Len(t, out.Batches(), 1) }()
	return out.Write(t.Context(), stream.Batch[T]{ID: 1, Records: second})
}

func TestARepeatedBatchNeedsOnlyTheSameRecords(t *testing.T) {
	type unstorable struct{ x float64 }
	nan, at := math.NaN(), time.Unix(1, 0)
	assert.NoError(t, repeat(t, []float64{1, nan}, []float64{nan, 1}))
	assert.NoError(t, repeat(t, []unstorable{{1}, {nan}}, []unstorable{{nan}, {1}}))
	assert.NoError(t, repeat(t, []time.Time{at.In(time.FixedZone("CET", 3600))}, []time.Time{at.In(time.FixedZone("", 3600))}))

	assert.ErrorContains(t, repeat(t, []int{1, 1, 2}, []int{1, 2, 2}), "lacks 1")
	assert.ErrorContains(t, repeat(t, []int{1}, []int{1, 2}), "also has [2]")
	assert.ErrorContains(t, repeat(t, [][]byte{{}}, [][]byte{nil}), "lacks []")
	assert.ErrorContains(t, repeat(t, []unstorable{{1}}, []unstorable{{nan}}), "lacks {1}")
}

func TestOutputKnowsABatchByItsSeriesAndID(t *testing.T) {
	var out streamtest.Output[int]
	write := func(series string, id int64, record int, second int64) error {
		return out.Write(t.Context(), stream.Batch[int]{Series: series, ID: id, Time: time.Unix(second, 0), Records: []int{record}})
	}
	require.NoError(t, write("a", 1, 10, 1))
	require.NoError(t, write("b", 1, 20, 1))
	require.NoError(t, write("b", 2, 30, 2))
	require.NoError(t, write("b", 1, 20, 1))
	assert.ErrorContains(t, write("b", 1, 21, 1), "lacks 20")
	assert.ErrorContains(t, write("b", 2, 30, 3), "its time")
	assert.Equal(t, [][]int{{10}, {20}, {30}}, out.Records())
}
