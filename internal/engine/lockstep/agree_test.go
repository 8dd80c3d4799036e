package lockstep

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/watermark"
)

func TestEveryShardMakesTheSameBatchOfTheProposals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		all, want := make([]engine.Proposal, 1+random.IntN(4)), engine.Proposal{Due: engine.Never, Time: watermark.Estimate{Slowest: engine.Never}}
		for i := range all {
			all[i] = engine.Proposal{
				Tick: random.Int64N(3), Closes: random.IntN(3) == 0, Due: random.Int64N(9), Backlog: random.IntN(4) == 0,
				Time: watermark.Estimate{Slowest: random.Int64N(9)}, Newest: random.Int64N(9),
			}
			want.Tick, want.Due, want.Backlog = max(want.Tick, all[i].Tick), min(want.Due, all[i].Due), want.Backlog || all[i].Backlog
			want.Time.Slowest, want.Newest = min(want.Time.Slowest, all[i].Time.Slowest), max(want.Newest, all[i].Newest)
		}
		for _, p := range all {
			want.Closes = want.Closes || p.Closes && p.Tick == want.Tick
		}
		for own := range all {
			require.Equal(t, want, merge(all, own).Proposal, all)
		}
	}
}

func TestAShardKeepsItsOwnInputAndLearnsTheOthers(t *testing.T) {
	proposal := func(partition string, reached int64) engine.Proposal {
		inputs := map[string]checkpoint.Input{"in": {Ranges: []checkpoint.Range{{Partition: partition}}}}
		return engine.Proposal{Run: partition, Inputs: inputs, Time: watermark.Estimate{Reached: reached}}
	}
	all := []engine.Proposal{proposal("a", 1), proposal("b", 7), proposal("c", 5)}
	agreed := merge(all, 0)
	assert.Equal(t, "a", agreed.Run)
	assert.Equal(t, all[0].Inputs, agreed.Inputs)
	assert.Equal(t, []checkpoint.Range{{Partition: "a"}, {Partition: "b"}, {Partition: "c"}}, agreed.JobInputs["in"].Ranges)
	assert.EqualValues(t, 5, agreed.Elsewhere)
}
