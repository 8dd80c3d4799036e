package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
)

func TestEachBatchHasOneKind(t *testing.T) {
	type traits struct{ input, closes, catchesUp, flushes, window bool }
	closing := checkpoint.Stamp{Closes: true}
	for kind, c := range map[Kind]struct {
		intent checkpoint.Intent
		want   traits
	}{
		Tick:         {checkpoint.Intent{Stamp: closing}, traits{input: true, closes: true}},
		Early:        {checkpoint.Intent{}, traits{input: true}},
		BacklogTick:  {checkpoint.Intent{Stamp: closing, Backlog: true}, traits{input: true, closes: true, catchesUp: true}},
		BacklogEarly: {checkpoint.Intent{Backlog: true}, traits{input: true, catchesUp: true}},
		FlushTick:    {checkpoint.Intent{Stamp: closing}, traits{input: true, closes: true, flushes: true}},
		FlushEarly:   {checkpoint.Intent{}, traits{input: true, flushes: true}},
		MissedTick:   {checkpoint.Intent{Stamp: closing, CatchUp: true}, traits{closes: true, catchesUp: true}},
		Window:       {checkpoint.Intent{Stamp: closing, Window: 5}, traits{window: true}},
		WindowUpdate: {checkpoint.Intent{Stamp: closing, Window: 5, Updating: "sums"}, traits{window: true}},
	} {
		assert.Equal(t, kind, kindOf(c.intent, c.want.flushes))
		assert.Equal(t, c.want, traits{kind.HasInput(), kind.ClosesTick(), kind.CatchesUp(), kind.Flushes(), kind.IsWindow()}, kind)
	}
}

func TestCompleteWindowsComeBeforeEarlyUpdates(t *testing.T) {
	states := []*State{{Site: &worker.Site{Name: "plain"}}, {Site: &worker.Site{Name: "early"}}}
	next := func(p PendingWindows, watermark int64, flush bool) [2]any {
		end, updating := p.next(states, watermark, flush)
		return [2]any{end, updating}
	}
	p := PendingWindows{Due: 20, Updates: map[int]PendingUpdate{1: {End: 30, Limit: Never}}}
	assert.Equal(t, [2]any{int64(20), ""}, next(p, 20, false))
	assert.Equal(t, [2]any{int64(30), "early"}, next(p, 19, false))
	assert.Equal(t, [2]any{int64(20), ""}, next(p, 19, true))

	p.Merge(PendingWindows{Due: Never, Updates: map[int]PendingUpdate{1: {End: Never, Limit: 20}}, Crowded: true})
	assert.Equal(t, [2]any{int64(Never), ""}, next(p, 19, false), "another shard has an earlier window to complete")
	assert.True(t, p.Crowded)
}
