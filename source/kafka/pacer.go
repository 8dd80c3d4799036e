package kafka

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirstream/weir/internal/retry"
)

// A pacer limits the rate of all the fetchers together. The zero value sets no limit.
type pacer struct {
	limiter *rate.Limiter
	burst   int // A tenth of a second's records.
}

func newPacer(recordsPerSecond int) pacer {
	burst := (recordsPerSecond + 9) / 10
	return pacer{rate.NewLimiter(rate.Limit(recordsPerSecond), burst), burst}
}

// turn returns the most records that one partition may give before the next one is served.
func (p pacer) turn() int64 { return int64(p.burst) }

// fetchBytes estimates the bytes of one turn. Whatever a fetch brings beyond that is fetched again.
func (p pacer) fetchBytes() int { return min(p.burst, 1<<20) << 10 }

// admit waits until n more records, at most one turn, may be read. It reports false if ctx ends
// first. It does not use Limiter.WaitN, which gives up before a context's deadline has come.
func (p pacer) admit(ctx context.Context, n int64) bool {
	return p.burst == 0 || retry.Pause(ctx, p.limiter.ReserveN(time.Now(), int(n)).Delay()) == nil
}
