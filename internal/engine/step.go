package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// A Step is one batch, as barriers and sinks see it.
type Step struct {
	checkpoint.Intent
	// JobInputs are the inputs of every shard, if this one leads.
	JobInputs map[string]checkpoint.Input
	// Series is the identity of the checkpoint, or of the run if there is none.
	Series string
	// Flush makes every window fire, because none will outlive the run.
	Flush bool
	// Lanes are those on which the batch's records were gathered.
	Lanes   []*Lane
	Context context.Context

	run         *run
	afterCommit []func()
	changes     map[string]checkpoint.Change
	site        *Site
	stage       int
	err         error
}

// Parallel calls task with each number below n, on as many lanes as it can.
// Records that tasks emit are ordered by that number.
func (s *Step) Parallel(n int, task func(lane *Lane, i int)) {
	if s.err != nil {
		return
	}
	s.stage++
	var next atomic.Int64
	work := func(lane *Lane) {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			if lane.run(s.site, Order{Stage: s.stage, Seq: i}, func(*Lane) { task(lane, i) }) != nil {
				return
			}
		}
	}
	var others sync.WaitGroup
	for i := 1; i < min(n, len(s.Lanes)); i++ {
		others.Go(func() { work(s.Lanes[i]) })
	}
	work(s.Lanes[0])
	others.Wait()
	for _, lane := range s.Lanes {
		s.err = cmp.Or(s.err, lane.err)
	}
}

// Serial calls task on one lane.
func (s *Step) Serial(task func(*Lane)) { s.Parallel(1, func(lane *Lane, _ int) { task(lane) }) }

// Fail stops the job, blaming the running barrier, unless err is nil.
func (s *Step) Fail(err error) {
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("%v: %w", s.site, err)
	}
}

// Retry calls a user's function until it succeeds, fails permanently, panics or
// ctx ends. It is safe for concurrent use.
func (s *Step) Retry(ctx context.Context, what string, f func() error) error {
	log := s.run.Log.With("operator", s.site.String(), "batch", s.Stamp.ID)
	return s.run.Board.attempt(ctx, s.site, log, what, f)
}

// Trade sends letters by one of the graph's crossings, to the shards that they are
// listed under, which include this one. If it is to receive, it returns each shard's.
func (s *Step) Trade(crossing int, letters map[int][]byte, receive bool) (received [][]byte) {
	if s.err != nil {
		return nil
	}
	received, err := s.run.trade(s.Context, shuffle.Subject{Batch: s.Stamp.ID, Slot: crossing}, letters, receive)
	if s.Fail(err); err != nil {
		return nil
	}
	return received
}

// Durable reports whether operators must save their changes.
func (s *Step) Durable() bool { return s.run.checkpoint != nil }

// NeedsSnapshot reports whether the running barrier should save all that it
// holds under a tag, rather than what changed.
func (s *Step) NeedsSnapshot(tag int64) bool {
	return s.Durable() && s.run.checkpoint.NeedsSnapshot(s.site.Name, tag)
}

// Save adds a change to the running barrier's log, to commit with the batch.
func (s *Step) Save(change checkpoint.Change) { s.changes[s.site.Name] = change }

// AfterCommit has f called once the batch is committed.
func (s *Step) AfterCommit(f func()) { s.afterCommit = append(s.afterCommit, f) }

func (s *Step) finish(barriers []*Barrier) error {
	for _, b := range barriers {
		s.site = b.Site
		if b.Finish(s); s.err != nil {
			return s.err
		}
	}
	return nil
}
