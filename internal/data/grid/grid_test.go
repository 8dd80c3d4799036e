package grid_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/data/grid"
	"github.com/weirstream/weir/window"
)

func sliding(length, slide time.Duration) grid.Windows {
	return grid.Windows{Spec: window.Sliding(length, slide)}
}

func TestCheck(t *testing.T) {
	assert.NoError(t, sliding(2, 6).Check(2))
	assert.EqualError(t, sliding(time.Minute, 5*time.Second).Check(2*time.Second),
		"window: slide 5s is not a positive multiple of 2s, the period of the incoming batches; try 4s or 6s")
	assert.ErrorContains(t, sliding(time.Second, time.Second).Check(time.Minute), "try 1m0s")
	assert.ErrorContains(t, sliding(-4, 2).Check(2), "length -4ns")
	assert.ErrorContains(t, sliding(4, 0).Check(2), "slide 0s")
	assert.NoError(t, sliding(7*24*time.Hour, time.Second).Check(time.Millisecond))
	assert.EqualError(t, sliding(365*24*time.Hour, time.Millisecond).Check(time.Millisecond),
		"window: 8760h0m0s every 1ms has 31536000000 panes of 1ms, and the most is 1000000; use a longer slide that divides the length")
}

func TestPaneArithmetic(t *testing.T) {
	w := sliding(10, 4)
	for at, want := range map[int64][3]int64{-5: {-4, -4, -14}, 0: {0, 0, -10}, 1: {2, 4, -6}, 12: {12, 12, 2}, 13: {14, 16, 6}} {
		assert.Equal(t, want, [3]int64{grid.Ceil(at, w.Pane()), w.After(at - 1), w.Expired(at - 1)}, "at %d", at)
	}
}
