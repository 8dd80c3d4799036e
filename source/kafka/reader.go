package kafka

import (
	"cmp"
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/stream"
)

// readAhead is how many results may wait for the job: about one full fetch, so
// that the workers have something to do during the next.
const readAhead = 24

// A job is the methods of a [stream.Feed] that do not depend on the type of its records.
type job interface {
	Positions() map[string]stream.Position
	Start(map[string]stream.Position) error
	Skip(n int64, cause error)
	Ends(map[string]int64)
	Ahead() map[string]bool
	Owns(partition string) bool
	Shards() int
	Once() bool
	Stateless() bool
	Logger() *slog.Logger
	Retry(what string, attempt func() error) error
}

// A reader moves cursors forward, with one fetcher for each broker. When the cluster's layout
// changes, it stops all the fetchers and assigns the cursors again, so no two fetchers share one.
type reader struct {
	config       Config
	subscription subscription
	client       *kafkawire.Client
	job          job
	emit         func(fetchResult) error
	pacer        pacer
	// results queues the fetched ranges for the job, until run returns.
	results chan fetchResult
	// fetchFailed tells watch that a fetch failed, so the layout may be stale.
	fetchFailed chan struct{}

	layout  kafkawire.Layout
	cursors map[kafkawire.Partition]*cursor
	// saved has the positions that were stored when the run started.
	saved positions
	// discovers is set if partitions that appear during the run are read too.
	discovers bool
}

// open adds a cursor for p, if at is a position in the topic as it is now.
func (r *reader) open(p kafkawire.Partition, at position, until kafkawire.Point) error {
	c := &cursor{Decoder: kafkawire.Decoder{Partition: p, MaxBatchBytes: r.config.MaxBatchBytes, MaxRecords: r.pacer.turn()}, at: at, until: until}
	c.validatedEpoch = c.furthest().Epoch
	r.cursors[p] = c
	return c.follow(r.layout[p])
}

// run reads until ctx ends or, if r does not discover partitions, until every cursor is done.
// Neither is an error. Results that are still queued when ctx ends are left for the next run.
func (r *reader) run(ctx context.Context) error {
	r.results = make(chan fetchResult, readAhead)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var fetching errgroup.Group
	fetching.Go(func() error {
		defer close(r.results)
		return r.fetchAll(ctx)
	})
	var err error
	for p := range r.results {
		if ctx.Err() != nil {
			continue
		}
		if p.ends != nil {
			r.job.Ends(p.ends)
		} else if err = r.emit(p); err != nil {
			stop()
		}
	}
	return cmp.Or(err, fetching.Wait())
}

func (r *reader) fetchAll(ctx context.Context) error {
	for {
		changed, err := r.fetchUntilChange(ctx)
		if err != nil || changed == nil {
			return err
		}
		if err := r.adopt(changed); err != nil {
			return err
		}
	}
}

// fetchUntilChange returns the new layout if that is why it stopped.
func (r *reader) fetchUntilChange(ctx context.Context) (kafkawire.Layout, error) {
	ctx, stop := context.WithCancel(ctx)
	loops, ctx := errgroup.WithContext(ctx)
	for leader, cursors := range r.byLeader() {
		loops.Go(func() error { return r.runFetcher(ctx, leader, cursors) })
	}
	if r.discovers { // Keep watching even with nothing to read, since partitions may appear.
		loops.Go(func() error { <-ctx.Done(); return nil })
	}
	ended := make(chan error)
	go func() { ended <- loops.Wait() }() // Wait cancels ctx, and so ends the watch.

	changed, err := r.watch(ctx)
	stop()
	return changed, cmp.Or(<-ended, err)
}

func (r *reader) byLeader() map[string][]*cursor {
	led := map[string][]*cursor{}
	for p, c := range r.cursors {
		if !c.done() && !r.gone(p, r.layout) {
			led[c.route.Leader] = append(led[c.route.Leader], c)
		}
	}
	return led
}
