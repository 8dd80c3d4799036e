package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/watermark"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// ErrStopTimeout is returned by a run that could not stop gracefully in time.
var ErrStopTimeout = errors.New("the last batch was not committed within the stop timeout")

var errEnded = errors.New("the run has ended")

const (
	// closeTimeout is how long a run that has ended may take to close.
	closeTimeout = 2 * time.Second
	// abandonGrace is how long one that has been given up on may take to do that
	// and say why it was stuck.
	abandonGrace = closeTimeout + 250*time.Millisecond
)

type run struct {
	Config
	graph    *Graph
	intake   *intake
	inlets   []*Inlet
	schedule schedule
	series   string
	id       string
	// overdue ends once a stop has taken a quarter of the time that it may.
	stop, overdue context.Context
	stopWith      context.CancelCauseFunc // ends stop

	checkpoint *checkpoint.Checkpoint // nil if nothing is saved
	saving     *semaphore.Weighted    // held while the journal is being saved
	ledgers    map[*Sink]*ledger

	mail     *shuffle.Mailbox // nil if the shard is alone
	mailRead atomic.Int64     // the offset before which it has committed all
	requests chan string      // for savepoints
	traffic  traffic
	// jobInputs are those of the batch that has just been agreed.
	jobInputs map[string]checkpoint.Input
	// drained says that the shard's sources have ended, and finished that all have.
	drained, finished bool
	// resumed says that an earlier run had committed a batch.
	resumed bool

	abandon                  context.CancelCauseFunc
	background               sync.WaitGroup
	batches                  int // how many this run has committed
	warnedAhead, toldStalled bool
	sizes                    map[string]Size
	gauge                    gauge
}

// Run runs a graph until its sources end, it fails, or stop is cancelled. In
// the last case it first commits what the sources had received.
func Run(stop context.Context, graph *Graph, config Config) error {
	ctx, abandon := context.WithCancelCause(context.WithoutCancel(stop))
	stop, stopWith := context.WithCancelCause(stop)
	defer stopWith(nil)
	result := make(chan error, 1)
	go func() {
		r := newRun(ctx, graph, config)
		r.abandon, r.stop, r.stopWith = abandon, stop, stopWith
		overdue, forget := r.untilStopped(ctx, func(ctx context.Context) { _ = retry.Pause(ctx, r.StopTimeout/4) })
		defer forget()
		r.overdue = overdue
		err := r.run(ctx)
		r.close(ctx)
		if errors.Is(err, errStopped) {
			err = nil
		}
		if refused, ok := errors.AsType[refusal](context.Cause(stop)); ok {
			err = errors.Join(refused.error, err)
		}
		result <- err
	}()

	select {
	case err := <-result:
		return err
	case <-stop.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(config.StopTimeout):
	}
	timeout := fmt.Errorf("%w of %v", ErrStopTimeout, config.StopTimeout)
	abandon(timeout)
	select {
	case err := <-result:
		return err
	case <-time.After(abandonGrace): // a user's function ignores its context
		return timeout
	}
}

func newRun(ctx context.Context, graph *Graph, config Config) *run {
	config.durable = isDurable(ctx, config)
	r := &run{
		Config:   config,
		graph:    graph,
		sizes:    map[string]Size{},
		requests: make(chan string),
		gauge:    newGauge(config.StateLimit, config.Budget),
		saving:   semaphore.NewWeighted(1),
		ledgers:  newLedgers(config.Shard.Name(config.Name), graph.Sinks),
		intake:   newIntake(ctx, config, graph),
		schedule: schedule{interval: config.Interval},
	}
	for i, source := range graph.Sources {
		r.inlets = append(r.inlets, &Inlet{
			Source:     source,
			Durable:    config.durable,
			Shard:      config.Shard,
			Log:        config.Log.With("source", source.Name),
			index:      i,
			positions:  map[string]checkpoint.Position{},
			fronts:     fronts{partitions: map[string]watermark.Front{}},
			intake:     r.intake,
			clock:      config.Clock,
			board:      config.Board,
			background: &r.background,
			screen:     screen{partitions: map[string]Outcome{}},
		})
	}
	for _, inlet := range r.inlets {
		if i := slices.Index(graph.Sources, inlet.Source.Letters); i >= 0 {
			inlet.Letters = r.inlets[i]
		}
	}
	r.intake.inlets = r.inlets
	return r
}

func (r *run) run(ctx context.Context) error {
	for worker := range r.Workers {
		r.background.Go(func() { r.intake.work(worker) })
	}
	r.Board.update(func() { r.Board.run, r.Board.waits = r, map[*Wait]bool{} })
	r.background.Go(func() { r.announce(ctx) })
	acquire, resume, loop := r.acquire, r.resume, r.loop
	if !r.Shard.Alone() {
		acquire, resume, loop = r.enter, r.rejoin, r.lockstep
	}
	if r.durable {
		if err := acquire(ctx); err != nil {
			return err
		}
	}
	r.Board.enter(Restoring)
	unfinished, err := r.restore(ctx)
	if err != nil {
		return err
	}
	if err := resume(ctx, unfinished); err != nil {
		return err
	}
	if r.schedule.last.ID > 0 {
		r.intake.expectBacklog()
	}
	r.openRound()
	r.Board.enter(Running)
	ended := make(chan error, 1)
	r.background.Go(func() { ended <- r.read(ctx) })
	return loop(ctx, ended)
}

// close saves what a failed run had accepted, releases the lease, and ends the
// run's goroutines. It waits only so long for a store or a source.
func (r *run) close(parent context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), closeTimeout)
	defer cancel()
	r.intake.shut()
	for _, inlet := range r.inlets {
		inlet.sumUp()
	}
	if r.checkpoint != nil {
		if err := r.saveJournal(ctx); err != nil {
			r.Log.Error("records that cannot be read again were lost", "error", err)
		}
		if r.Lease > 0 {
			_ = r.checkpoint.Release(ctx) // or else it lapses
		}
	}
	r.abandon(errEnded)
	go func() { r.background.Wait(); cancel() }()
	<-ctx.Done()
}

// read runs the sources until all have ended. One that fails stops the rest.
func (r *run) read(ctx context.Context) error {
	for _, inlet := range r.inlets { // saved records come before any that are new
		if err := inlet.recall(checkpoint.Forever); err != nil {
			return inlet.failed(err)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.stop, cancel)()
	group, ctx := errgroup.WithContext(ctx)
	for _, inlet := range r.inlets {
		group.Go(func() error {
			err := catch(func() error { return inlet.Read(ctx, inlet) })
			inlet.changeFronts(func(f *fronts) { f.ended = err == nil && ctx.Err() == nil })
			if ctx.Err() != nil && errors.Is(err, context.Canceled) {
				return nil
			}
			return inlet.failed(err)
		})
	}
	return group.Wait()
}
