package streamtest_test

import (
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

func sumOfLastTwo(s stream.Stream[int]) stream.Stream[int] {
	return s.ReduceByWindow("sum", stream.Sum, window.Sliding(2*time.Second, time.Second))
}

func TestSumForgetsExpiredBatches(t *testing.T) {
	got := streamtest.Run(t, sumOfLastTwo, [][]int{{4}, {7}, {}, {1}})
	streamtest.Equal(t, got, [][]int{{4}, {11}, {7}, {1}})
}

func ExampleHarness() {
	h := streamtest.New(stream.Config{})
	in, out := h.Input[int](), new(streamtest.Output[int])
	h.Deploy(func(job *stream.Job) { sumOfLastTwo(job.Read("numbers", in)).Write("sums", out) })

	for _, n := range []int{4, 7, 1} {
		in.Add(n)
		if err := h.Tick(); err != nil {
			log.Fatal(err)
		}
		h.Crash() // the next tick restarts the job from its checkpoint
	}
	fmt.Println(out.Records())
	// Output: [[4] [11] [8]]
}

// A spy is a test that notes its failure instead of failing.
type spy struct {
	testing.TB
	failure string
}

func (s *spy) Errorf(format string, args ...any) { s.failure = fmt.Sprintf(format, args...) }

func TestEqualIgnoresOnlyTheOrderWithinABatch(t *testing.T) {
	want := [][]int{{1, 1, 2}, {}}
	for failure, got := range map[string][][]int{
		"^$":                     {{2, 1, 1}, nil},
		"batch 1 lacks 1":        {{1, 2, 2}, {}},
		`batch 2 also has \[3\]`: {{1, 1, 2}, {3}},
		"number of batches":      {{1, 1, 2}},
	} {
		s := &spy{TB: t}
		streamtest.Equal(s, got, want)
		assert.Regexp(t, failure, s.failure)
	}
}

func TestATickFollowsAnySkipAndACrashFlushesNothing(t *testing.T) {
	h := streamtest.New(stream.Config{Checkpoint: state.Memory()})
	in, out := h.Input[int](), new(streamtest.Output[int])
	h.Deploy(func(job *stream.Job) { sumOfLastTwo(job.Read("numbers", in)).Write("sums", out) })
	h.Skip(1500 * time.Millisecond)
	in.Add(4)
	require.NoError(t, h.Tick())
	h.Crash()
	assert.Equal(t, time.Unix(2, 0), h.Now())
	assert.Equal(t, [][]int{{4}}, out.Records())
}
