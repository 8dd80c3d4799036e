package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
)

// A Step is one batch, as stages and sinks see it. Times are in nanoseconds since
// the Unix epoch.
type Step struct {
	Kind Kind
	ID   int64
	// Series is the identity of the checkpoint, or of the run if there is none.
	Series string
	// Tick is the batch's time.
	Tick int64
	// WindowEnd is set for a Window or a WindowUpdate. For the latter, Updating is
	// the name of the operator.
	WindowEnd int64
	Updating  string
	// Inputs are what this process read. JobInputs are what every shard did, if this
	// one leads.
	Inputs, JobInputs map[string]checkpoint.Input
	// Floor and Watermark are the watermark before and after the batch.
	Floor, Watermark int64
	// Newest is the latest event time in the batch, and Furthest that of any partition.
	Newest, Furthest int64
	// Durable says that the job keeps a checkpoint.
	Durable bool
	// Lanes are those on which the batch's records were gathered.
	Lanes   []*worker.Lane
	Context context.Context

	run         *Runner
	intent      checkpoint.Intent
	afterCommit []func()
	site        *worker.Site // the stage or sink that is running
	origin      int          // counts the calls of Parallel, on from the number of sources
	err         error
}

func (r *Runner) newStep(intent checkpoint.Intent, lanes []*worker.Lane, flush bool) *Step {
	return &Step{
		Kind: kindOf(intent, flush), ID: intent.Stamp.ID, Series: r.series, Tick: intent.Stamp.Time,
		WindowEnd: intent.Window, Updating: intent.Updating, Inputs: intent.Inputs, JobInputs: intent.Inputs,
		Floor: intent.Bounds.Floor, Watermark: intent.Stamp.Watermark, Newest: intent.Newest, Furthest: intent.Furthest,
		Durable: r.storage.isDurable(), Lanes: lanes,
		run: r, intent: intent, origin: len(r.Graph.Sources),
	}
}

// Parallel calls task with each number below n, on as many lanes as it can.
// Records that tasks emit are ordered by that number.
func (s *Step) Parallel(n int, task func(lane *worker.Lane, i int)) {
	if s.err != nil || n == 0 {
		return
	}
	s.origin++
	var next atomic.Int64
	work := func(lane *worker.Lane) {
		_ = lane.Run(s.site, worker.Order{Origin: s.origin}, func() { // The lane keeps the error.
			for i := int(next.Add(1) - 1); i < n && lane.Err() == nil; i = int(next.Add(1) - 1) {
				lane.Order.Seq = i
				task(lane, i)
			}
		})
	}
	var others sync.WaitGroup
	for i := 1; i < min(n, len(s.Lanes)); i++ {
		others.Go(func() { work(s.Lanes[i]) })
	}
	work(s.Lanes[0])
	others.Wait()
	for _, lane := range s.Lanes {
		s.err = cmp.Or(s.err, lane.Err())
	}
}

// Serial calls task on one lane.
func (s *Step) Serial(task func(*worker.Lane)) {
	s.Parallel(1, func(lane *worker.Lane, _ int) { task(lane) })
}

// Fail stops the job, blaming the running stage, unless err is nil.
func (s *Step) Fail(err error) {
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("%v: %w", s.site, err)
	}
}

// Failed reports whether the step has failed, so that its remaining work is of no use.
func (s *Step) Failed() bool { return s.err != nil }

// Retry calls a user's function until it succeeds, fails permanently, panics or
// ctx ends. It is safe for concurrent use.
func (s *Step) Retry(ctx context.Context, what string, f func() error) error {
	log := s.run.Log.With("operator", s.site.String(), "batch", s.ID)
	return s.run.Retry(ctx, log, s.site.String(), what, func() error { return worker.Catch(f) })
}

// Exchange is [Peers.Exchange] for this batch. If that fails, it fails the step and
// returns nothing.
func (s *Step) Exchange(exchange int, messages map[int][]byte, receive bool) [][]byte {
	if s.err != nil {
		return nil
	}
	received, err := s.run.peers.Exchange(s.Context, s.ID, exchange, messages, receive)
	if err != nil {
		s.Fail(err)
		return nil
	}
	return received
}

// Room returns how many more bytes of state the operators may hold in memory. It is negative if
// they hold too many.
func (s *Step) Room() int { return s.run.states.room() }

// StateLimit returns the memory for state, which other runs may share.
func (s *Step) StateLimit() int { return s.run.states.account.Limit() }

// PieceBytes returns how much stored state an operator should take on at once, when it has to go
// through more than fits in memory.
func (s *Step) PieceBytes() int { return min(s.run.states.local.FileBytes, s.run.budget()) }

// AfterCommit has f called once the batch is committed.
func (s *Step) AfterCommit(f func()) { s.afterCommit = append(s.afterCommit, f) }

func (s *Step) finish(stages []*Stage) error {
	for _, stage := range stages {
		s.site = stage.Site
		stage.Finish(s)
		if s.err != nil {
			return s.err
		}
	}
	s.run.states.trim(s)
	return s.err
}
