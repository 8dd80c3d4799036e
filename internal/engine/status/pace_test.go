package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/engine/status"
)

// follow gives a pace a sample a second, having read 100 in each.
func follow(lags ...int64) (p status.Pace, behind []bool) {
	for i, lag := range lags {
		p.Observe(status.Sample{At: time.Unix(int64(i), 0), Read: 100 * int64(i), Lag: lag})
		behind = append(behind, p.Behind)
	}
	return p, behind
}

func TestABacklogIsFollowedToItsEnd(t *testing.T) {
	p, _ := follow(1000, 900, 800, 700)
	assert.InDelta(t, 0.3, p.Done, 1e-9)
	assert.Equal(t, 7*time.Second, p.Left)

	_, behind := follow(500, 400, 300, 200, 100, 0)
	assert.Equal(t, []bool{false, false, true, true, true, false}, behind)
}

func TestOneBurstIsNotFallingBehind(t *testing.T) {
	_, behind := follow(0, 0, 300, 0, 300, 0)
	assert.NotContains(t, behind, true)
}

func TestAGrowingLagHasNoEnd(t *testing.T) {
	p, _ := follow(300, 400, 500)
	assert.True(t, p.Behind)
	assert.Zero(t, p.Left)
}
