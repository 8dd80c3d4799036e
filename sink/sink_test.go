package sink_test

import (
	"context"
	"io"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/sink"
	"github.com/weirstream/weir/stream"
)

func ExampleText() {
	_ = sink.Text(os.Stdout, strconv.Itoa).Write(context.Background(), stream.Batch[int]{Records: []int{1, 2}})
	// Output:
	// 1
	// 2
}

func ExampleJSONLines() {
	type count = stream.Pair[string, int]
	_ = sink.JSONLines[count](os.Stdout).Write(context.Background(), stream.Batch[count]{Records: []count{{Key: "<火锅>\n", Value: 3}}})
	// Output: {"key":"<火锅>\n","value":3}
}

func TestFailuresAreNotRetried(t *testing.T) {
	_, closed := io.Pipe()
	closed.Close()
	err := sink.Text(closed, strconv.Itoa).Write(t.Context(), stream.Batch[int]{Records: []int{1}})
	assert.ErrorIs(t, err, io.ErrClosedPipe)
	assert.True(t, retry.IsPermanent(err))

	err = sink.JSONLines[float64](io.Discard).Write(t.Context(), stream.Batch[float64]{Records: []float64{1, math.NaN()}})
	assert.ErrorContains(t, err, "record 2 of 2")
	assert.True(t, retry.IsPermanent(err))
}
