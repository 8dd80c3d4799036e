package timerqueue

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQueueMatchesAScanOfEveryKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var queue Queue
	model := map[int32]int64{}
	for now := int64(1); now < 2000; now += random.Int64N(3) {
		for range random.IntN(6) {
			key, at := random.Int32N(40), now+random.Int64N(20)
			queue.Wake(key, at)
			if model[key] == 0 || at < model[key] {
				model[key] = at
			}
		}
		var want []int32
		for key, at := range model {
			if at <= now {
				want = append(want, key)
				delete(model, key)
			}
		}
		require.ElementsMatch(t, want, queue.Due(now))
	}
}

func TestKeysThatAreBroughtForwardLeaveLittleBehind(t *testing.T) {
	var queue Queue
	for now := int64(1); now < 1000; now++ {
		queue.Wake(0, now+1e6)
		queue.Wake(0, now)
		require.Equal(t, []int32{0}, queue.Due(now))
		require.Less(t, len(queue.keys), 5)
	}
}
