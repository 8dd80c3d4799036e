package kafka

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThePacerHoldsAllLoopsToOneRateAndSavesNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(1000)
		p.admit(t.Context(), 1)
		<-time.After(time.Hour) // The bubble's clock jumps.

		start := time.Now()
		var loops sync.WaitGroup
		for range 3 {
			loops.Go(func() {
				for range 10 {
					assert.True(t, p.admit(t.Context(), p.turn()))
				}
			})
		}
		loops.Wait()
		assert.Equal(t, 2900*time.Millisecond, time.Since(start))

		stopped, stop := context.WithCancel(t.Context())
		stop()
		assert.False(t, p.admit(stopped, 1))
	})
}
