package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/state"
)

// ErrStopTimeout is returned by a run that could not stop gracefully in time.
var ErrStopTimeout = errors.New("the last batch was not committed within the stop timeout")

var errEnded = errors.New("the run has ended")

// abandonGrace is how long a run that has been given up on may take to save its
// journal and say why it was stuck.
const abandonGrace = lastSaveTimeout + 250*time.Millisecond

type run struct {
	Config
	graph      *Graph
	intake     *intake
	inlets     []*Inlet
	schedule   schedule
	series     string
	checkpoint *checkpoint.Checkpoint // nil if nothing is saved
	saving     sync.Mutex             // held while the journal is being saved
	batches    int                    // how many this run has committed
	background sync.WaitGroup         // the workers and the sources
}

// Run runs a graph until its sources end, it fails, or stop is cancelled. In
// the last case it first commits what the sources had received.
func Run(stop context.Context, graph *Graph, config Config) error {
	ctx, abandon := context.WithCancelCause(context.WithoutCancel(stop))
	result := make(chan error, 1)
	go func() {
		r := newRun(ctx, graph, config)
		err := r.run(ctx, stop)
		abandon(errEnded)
		r.background.Wait()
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
	r := &run{
		Config:   config,
		graph:    graph,
		series:   checkpoint.RandomID(),
		intake:   newIntake(ctx, config, graph.WholeTicks),
		schedule: schedule{interval: config.Interval},
	}
	for i, source := range graph.Sources {
		r.inlets = append(r.inlets, &Inlet{
			Source:  source,
			Durable: state.Durable(config.Store),
			Log:     config.Log.With("source", source.Name),
			index:   i,
			intake:  r.intake,
			clock:   config.Clock,
		})
	}
	return r
}

func (r *run) run(ctx, stop context.Context) error {
	for worker := range r.Workers {
		r.background.Go(func() { r.intake.work(worker) })
	}
	if state.Durable(r.Store) {
		if err := r.restore(ctx); err != nil {
			return err
		}
	}
	r.schedule.start(r.Clock.Now())
	if err := r.catchUp(ctx, r.schedule.open); err != nil {
		return err
	}
	ended := make(chan error, 1)
	r.background.Go(func() { ended <- r.read(ctx, stop) })
	return r.loop(ctx, ended)
}

// read runs the sources until all have ended. One that fails stops the rest.
func (r *run) read(ctx, stop context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(stop, cancel)()
	group, ctx := errgroup.WithContext(ctx)
	for _, inlet := range r.inlets {
		group.Go(func() error {
			err := inlet.recall(checkpoint.Forever)
			if err == nil {
				err = catch(func() error { return inlet.Read(ctx, inlet) })
			}
			if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
				return nil
			}
			return fmt.Errorf("%v: %w", inlet.Site, err)
		})
	}
	return group.Wait()
}
