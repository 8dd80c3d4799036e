package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/retry"
)

// A pacer holds all the fetch loops together to a rate. The zero value has none.
type pacer struct {
	rate int64 // Records a second.

	mu   sync.Mutex
	free time.Time // When the records admitted so far have had their time.
}

// turn is the most records that one partition may give before the next.
func (p *pacer) turn() int64 { return (p.rate + 9) / 10 }

// fetchBytes is a guess at what one turn needs, as the rest is fetched again.
func (p *pacer) fetchBytes() int { return int(min(p.turn(), 1<<20)) << 10 }

// admit waits until n more records are due. It reports false if ctx ends first.
func (p *pacer) admit(ctx context.Context, n int64) bool {
	if p.rate == 0 {
		return true
	}
	p.mu.Lock()
	now := time.Now()
	wait := max(p.free.Sub(now), 0)
	p.free = now.Add(wait + time.Duration(n)*time.Second/time.Duration(p.rate))
	p.mu.Unlock()
	return retry.Pause(ctx, wait) == nil
}
