package engine

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// Never stands for the time of what is not due at all.
const Never = math.MaxInt64

// A ballot is what a shard would have the next batch be. Every shard makes the
// same of all the ballots, and a job that is one process has only its own.
type ballot struct {
	Tick   int64
	Closes bool
	// Due is the first tick at which a window has records to emit.
	Due int64
	// Drained says that the sources have ended.
	Drained bool
	Backlog bool
	Time    watermark.Outlook
	Newest  int64

	// The rest is the caster's own. A ballot in the shuffle fixes its input, as an
	// intent in the checkpoint does.
	Run    string
	Inputs map[string]checkpoint.Input
	Bounds checkpoint.Bounds
	// Savepoints are the leading shard's, for the others to mirror.
	Savepoints []checkpoint.Savepoint
}

// propose returns the ballot for a round that was sealed at now.
func (r *run) propose(round *round, now time.Time) ballot {
	b := ballot{Drained: r.drained, Backlog: r.holdsDeadlines(round), Run: r.id, Inputs: round.taken(), Bounds: round.bounds}
	b.Tick, b.Closes = r.schedule.tickAt(now)
	if b.Closes = b.Closes || r.graph.WholeTicks; r.hasEventTime() {
		r.intake.track(func(t *watermark.Tracker) { b.Newest, b.Time = t.Observe(round.seen, now), t.Survey(round.seal) })
	}
	return b
}

// A verdict is the run's own ballot, with what all have agreed in place of its wishes.
type verdict struct {
	ballot
	// reached is the time of the slowest partition of any other shard.
	reached int64
	// jobInputs are those of every shard, if this one leads.
	jobInputs map[string]checkpoint.Input
}

// count takes the latest tick, so the fastest clock sets the pace.
func count(ballots []ballot, own int) verdict {
	v := verdict{ballots[own], Never, ballots[own].Inputs}
	for i, b := range ballots {
		if i == own {
			continue
		}
		if b.Tick >= v.Tick {
			v.Tick, v.Closes = b.Tick, b.Closes || b.Tick == v.Tick && v.Closes
		}
		v.Due, v.Drained, v.Newest = min(v.Due, b.Due), v.Drained && b.Drained, max(v.Newest, b.Newest)
		v.Time, v.reached = v.Time.Merge(b.Time), min(v.reached, b.Time.Reached)
		v.Backlog, v.jobInputs = v.Backlog || b.Backlog, unite(v.jobInputs, b.Inputs)
	}
	return v
}

func unite(a, b map[string]checkpoint.Input) map[string]checkpoint.Input {
	all := map[string]checkpoint.Input{}
	maps.Copy(all, a)
	for source, input := range b {
		all[source] = checkpoint.Input{Ranges: slices.Concat(a[source].Ranges, input.Ranges)}
	}
	return all
}

// agree settles the batch for a ballot's input. Each missed tick at which a
// window is due gets a batch of its own first.
func (r *run) agree(ctx context.Context, own ballot) (verdict, error) {
	for {
		own.Due = r.graph.due(r.schedule.last.Closed(), false)
		ballots, err := r.vote(ctx, own)
		if err != nil {
			return verdict{}, err
		}
		v := count(ballots, r.Shard.Index)
		if v.Due >= v.Tick {
			return v, nil
		}
		if err := r.catchUp(ctx, v.Due); err != nil {
			return v, err
		}
	}
}

// intent returns the batch of a verdict, and makes it the last.
func (r *run) intent(v verdict) checkpoint.Intent {
	if r.hasEventTime() {
		r.advanceTime(v)
	}
	intent := r.schedule.next(v.Tick, v.Closes)
	intent.Inputs, intent.Bounds, intent.Newest, intent.Backlog = v.Inputs, v.Bounds, v.Newest, v.Backlog
	intent.Furthest, r.jobInputs = v.Time.Furthest, v.jobInputs
	return intent
}
