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

// A job is a [stream.Feed], less what depends on the type of its records.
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

// A reader moves cursors forward, with one fetch loop for each broker. When the
// cluster's layout changes it stops them all and deals the cursors out again,
// so the loops share no cursor.
type reader struct {
	config       Config
	subscription subscription
	client       *kafkawire.Client
	job          job
	emit         func(fetchResult) error
	pacer        pacer
	// results takes whatever a cursor has passed, until run returns.
	results chan fetchResult
	// fetchFailed tells the watcher that a fetch failed, so the layout may be stale.
	fetchFailed chan struct{}

	layout  kafkawire.Layout
	cursors map[kafkawire.Partition]*cursor
	// saved is where the partitions that the job knew at its start resume.
	saved positions
	// discovers is whether partitions that appear get cursors.
	discovers bool
}

// open adds a cursor for p, if at is a position in the topic as it is now.
func (r *reader) open(p kafkawire.Partition, at position, until kafkawire.Point) error {
	c := &cursor{Decoder: kafkawire.Decoder{Partition: p, MaxBatchBytes: r.config.MaxBatchBytes, MaxRecords: r.pacer.turn()}, at: at, until: until}
	c.validatedEpoch = c.furthest().Epoch
	r.cursors[p] = c
	return c.follow(r.layout[p])
}

// run reads until ctx ends or, unless r is discovers, every cursor is done. Neither
// is an error. What is still waiting when ctx ends is left for the next run.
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
	if r.discovers { // Even with nothing to read, there may be something later.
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
