// Package engine runs a job's graph, one batch at a time. It knows nothing of
// record types: package flow builds the graph from closures that do.
//
// The loop is in loop.go. Three things around it are chosen once, at the start:
// [Peers] (the process alone, or the other shards), the storage (a checkpoint, or
// nothing), and the [Observer]. docs/architecture.md gives the reasons.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/memory"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// Config is a job's settings, with no defaults left to fill in.
type Config struct {
	Name        string
	Interval    time.Duration
	Store       state.Store
	Workers     int
	Budget      int // zero for a share of the memory
	StateLimit  int // zero for a share of the memory
	StateDir    string
	StopTimeout time.Duration
	Lease       time.Duration // zero for none
	History     checkpoint.History
	Clock       Clock
	Log         *slog.Logger
	Topology    Topology
	Observer    Observer
	// Report is called after each commit.
	Report func(*Report)
}

// A Clock tells the time and waits for it.
type Clock interface {
	Now() time.Time
	At(time.Time) <-chan time.Time
}

var (
	// ErrStopTimeout is returned by a run that could not stop gracefully in time.
	ErrStopTimeout = errors.New("the last batch was not committed within the stop timeout")
	// ErrStopped ends a run that was told to stop, and leaves the rest of its work
	// to the next run. Run does not return it.
	ErrStopped = errors.New("stopped")

	errEnded = errors.New("the run has ended")
)

const (
	// closeTimeout is how long a run that has ended may take to close.
	closeTimeout = 2 * time.Second
	// abandonGrace is how long a run that has been given up on may take to close and
	// say why it was stuck.
	abandonGrace = closeTimeout + 250*time.Millisecond
)

// A Runner is one run of a graph. What it exports is for its [Peers].
type Runner struct {
	Config
	Graph *Graph
	// Stop ends when the run is told to stop gracefully.
	Stop context.Context

	peers     Peers
	storage   storage
	intake    *intake.Intake
	eventTime *eventTime
	states    *states
	sinks     *sinks
	schedule  schedule
	// series is the identity of the checkpoint, and id that of this run.
	series, id string
	batches    int // how many this run has committed

	// overdue ends once a stop has taken so long that the windows which are still to
	// be emitted should be left to the next run.
	overdue    context.Context
	stopWith   context.CancelCauseFunc // ends Stop
	abandon    context.CancelCauseFunc // ends the run at once
	background sync.WaitGroup
}

// A refusal is the cause of a graceful stop that ends in an error.
type refusal struct{ error }

// Run runs a graph until its sources end, it fails, or stop is cancelled. In
// the last case it first commits what the sources had received.
func Run(stop context.Context, graph *Graph, config Config) error {
	r := &Runner{Config: config, Graph: graph, schedule: schedule{interval: config.Interval}}
	ctx, abandon := context.WithCancelCause(context.WithoutCancel(stop))
	r.abandon = abandon
	r.Stop, r.stopWith = context.WithCancelCause(stop)
	defer r.stopWith(nil)
	result := make(chan error, 1)
	go func() { result <- r.run(ctx) }()
	return r.await(result)
}

// await returns the result of the run, and gives up on one that is too slow to stop.
func (r *Runner) await(result <-chan error) error {
	select {
	case err := <-result:
		return err
	case <-r.Stop.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(r.StopTimeout):
	}
	timeout := fmt.Errorf("%w of %v", ErrStopTimeout, r.StopTimeout)
	r.abandon(timeout)
	select {
	case err := <-result:
		return err
	case <-time.After(abandonGrace): // A user's function is ignoring its context.
		return timeout
	}
}

func (r *Runner) run(ctx context.Context) error {
	r.assemble(ctx)
	overdue, cancel := r.AfterStop(ctx, func(ctx context.Context) { _ = retry.Pause(ctx, r.StopTimeout/4) })
	defer cancel()
	r.overdue = overdue

	err := r.start(ctx)
	if err == nil {
		err = r.loop(ctx)
	}
	r.close(ctx)
	if errors.Is(err, ErrStopped) {
		err = nil
	}
	if refused, ok := errors.AsType[refusal](context.Cause(r.Stop)); ok {
		return errors.Join(refused.error, err)
	}
	return err
}

// assemble makes the run's parts, and starts the workers and the observer.
func (r *Runner) assemble(ctx context.Context) {
	g, shard := r.Graph, r.Topology.Shard()
	r.storage = volatile{r}
	if keepsCheckpoint(ctx, r.Config) {
		r.storage = newCheckpointer(r)
	}
	r.peers = r.Topology.Join(r)
	r.eventTime = newEventTime(g.Assigners, r.Config, r.storage.isDurable())
	r.sinks = newSinks(g.Sinks, r.Config, r.storage)
	r.states = newStates(g.States, r.Config)
	r.intake = intake.New(ctx, intake.Config{
		Sources: g.Sources, Lanes: worker.NewLanes(r.Workers, len(g.Sources), len(g.Edges), len(g.Assigners)),
		Budget: r.budget(), WholeTicks: g.WholeTicks, Shard: shard, Durable: r.storage.isDurable(), Gate: r.eventTime.gate(),
		Now: r.Clock.Now, Log: r.Log, Go: r.background.Go, Retry: r.Retry,
	})
	probe := probe{r.intake, r.eventTime}
	r.Observer.Started(probe)
	r.background.Go(func() { r.Observer.Watch(ctx, probe) })
}

// budget may change as other runs in the process start and end.
func (r *Runner) budget() int { return cmp.Or(r.Budget, memory.DefaultBudget()) }

// Go runs work beside the loop until the run ends. If work returns sooner, its
// error ends the run at once.
func (r *Runner) Go(work func() error) { r.background.Go(func() { r.abandon(work()) }) }

// AfterStop returns a context that ends with [ErrStopped] once the run has been told
// to stop and wait has then returned.
func (r *Runner) AfterStop(parent context.Context, wait func(context.Context)) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	forget := context.AfterFunc(r.Stop, func() { wait(ctx); cancel(ErrStopped) })
	return ctx, func() { forget(); cancel(nil) }
}

// close saves what a failed run had accepted, releases the lease, and ends the
// run's goroutines. It waits only so long for a store or a source.
func (r *Runner) close(parent context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), closeTimeout)
	defer cancel()
	r.intake.Close()
	r.storage.close(ctx)
	r.abandon(errEnded)
	r.states.account.Close()
	go func() {
		r.storage.closeTrees()
		r.background.Wait()
		cancel()
	}()
	<-ctx.Done()
}
