package stream_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func hot(length, slide int) func(lines) stream.Stream[count] {
	return func(s lines) stream.Stream[count] {
		return words(s).ReduceByKeyAndWindow("hot", stream.Sum, seconds(length, slide)).TopN(9, stream.ByValue).Stream
	}
}

func TestAKeyThatLeavesTheWindowIsGone(t *testing.T) {
	got := streamtest.Run(t, hot(2, 1), [][]string{{"a b a"}, {"b"}, {}, {}})
	assert.Equal(t, [][]count{{{"a", 2}, {"b", 1}}, {{"a", 2}, {"b", 2}}, {{"b", 1}}, {}}, got)
}

func TestASlideLongerThanTheWindowSkipsTheGap(t *testing.T) {
	got := streamtest.Run(t, hot(1, 3), [][]string{{"a"}, {"b"}, {"c"}, {"d"}, {"e"}, {"f"}})
	assert.Equal(t, [][]count{{{"c", 1}}, {{"f", 1}}}, got)
}

func TestSinksSeeAWindowsBounds(t *testing.T) {
	r := newRig(t, stream.Config{}, hot(3, 2))
	for range 4 {
		r.tick()
	}
	batch := r.out.Batches()[1]
	assert.Equal(t, []int64{4, 1, 4}, []int64{batch.ID, batch.Start.Unix(), batch.Time.Unix()})
}

func TestWindowsThatFellDueDuringDowntimeComeOneByOne(t *testing.T) {
	r := newRig(t, stream.Config{}, hot(4, 2))
	r.tick("a")
	r.tick("a")
	r.tick("b")
	r.Skip(97 * time.Second)
	r.tick("c")
	r.tick()
	assert.Equal(t, []int{2, 4, 6, 102}, r.times())
	assert.Equal(t, [][]count{{{"a", 2}}, {{"a", 2}, {"b", 1}}, {{"b", 1}}, {{"c", 1}}}, r.out.Records())
}

func TestAStopLeavesOpenWindowsToTheNextRun(t *testing.T) {
	r := newRig(t, stream.Config{}, hot(2, 2))
	r.tick("a")
	for range 2 {
		r.in.Add("a")
		require.NoError(t, r.Stop())
	}
	assert.Empty(t, r.out.Batches())
	assert.Equal(t, []count{{"a", 4}}, r.tick("a"))
	require.NoError(t, r.Stop())
	r.tick()
	assert.Equal(t, []int{2}, r.times())
}

func TestAStopFlushesWindowsThatNoCheckpointKeeps(t *testing.T) {
	r := newRig(t, stream.Config{Checkpoint: state.Memory()}, func(s lines) lines {
		return s.Window("inner", seconds(4, 2)).Window("outer", seconds(6, 6))
	})
	r.tick("a")
	r.tick()
	r.in.Add("b")
	require.NoError(t, r.Stop())
	assert.Equal(t, []int{6}, r.times())
	assert.Equal(t, []string{"a", "a", "b"}, r.last())
}

func TestFullBatchesDoNotFireAWindowEarly(t *testing.T) {
	early := 0
	r := newRig(t, stream.Config{Budget: 1, Workers: 1}, hot(1, 1))
	r.Subscribe(func(r stream.Report) {
		if r.Early {
			early++
		}
	})
	for range 50 {
		r.in.Add("a b")
	}
	assert.Equal(t, []count{{"a", 50}, {"b", 50}}, r.tick())
	assert.Equal(t, []int{1}, r.times())
	assert.Positive(t, early)
}

func TestFloatsDoNotDrift(t *testing.T) {
	sum := func(s stream.Stream[float64]) stream.Stream[float64] {
		return s.MapToPair(func(x float64) (int, float64) { return 0, x }).
			ReduceByKeyAndWindow("sum", stream.Sum, seconds(2, 1)).
			Map(func(p stream.Pair[int, float64]) float64 { return p.Value })
	}
	got := streamtest.Run(t, sum, [][]float64{{1 << 54}, {1}, {1}, {math.NaN()}, {3}, {4}})
	assert.Equal(t, []float64{2}, got[2])
	assert.True(t, math.IsNaN(got[3][0]) && math.IsNaN(got[4][0]))
	assert.Equal(t, []float64{7}, got[5])
}
