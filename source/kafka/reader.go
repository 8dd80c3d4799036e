package kafka

import (
	"cmp"
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A reader moves cursors forward, with one fetch loop for each broker. When the
// cluster's layout changes it stops them all and deals the cursors out again,
// so the loops share nothing.
type reader struct {
	config Config
	client *kafkawire.Client
	log    *slog.Logger
	emit   func(piece) error
	// doubt tells the watcher that a fetch failed, so the layout may be stale.
	doubt chan struct{}

	topics  []string
	layout  kafkawire.Layout
	cursors map[kafkawire.Partition]*cursor
	// growing is whether partitions that appear get cursors.
	growing bool
}

func newReader(config Config, log *slog.Logger, emit func(piece) error) *reader {
	return &reader{
		config:  config,
		client:  kafkawire.NewClient(kafkawire.Cluster{Brokers: config.Brokers, Timeout: config.Timeout}),
		log:     log,
		emit:    emit,
		doubt:   make(chan struct{}, 1),
		cursors: map[kafkawire.Partition]*cursor{},
	}
}

// open adds a cursor for p.
func (r *reader) open(p kafkawire.Partition, at stream.Position, until int64) (*cursor, error) {
	c := &cursor{at: at, until: until, topicID: at.Mark}
	c.Partition, c.MaxBatchBytes = p, r.config.MaxBatchBytes
	r.cursors[p] = c
	return c, c.follow(r.layout)
}

// begin adds a cursor for a partition that is new to the job, and emits its
// position at once. The job then notices if the partition loses records, or the
// topic is re-created, before it has read anything.
func (r *reader) begin(p kafkawire.Partition, offset, until int64) error {
	c, err := r.open(p, stream.Position{Offset: offset, Mark: r.layout[p].TopicID.String()}, until)
	if err != nil {
		return err
	}
	return r.emit(piece{covers: c.advance(offset)})
}

// run reads until every cursor is done or ctx ends, neither of which is an error.
func (r *reader) run(ctx context.Context) error {
	for {
		changed, err := r.runUntilChange(ctx)
		if err != nil || changed == nil {
			return err
		}
		if err := r.adopt(changed); err != nil {
			return err
		}
	}
}

// runUntilChange returns the new layout if that is why it stopped.
func (r *reader) runUntilChange(ctx context.Context) (kafkawire.Layout, error) {
	ctx, stop := context.WithCancel(ctx)
	loops, ctx := errgroup.WithContext(ctx)
	for leader, cursors := range r.byLeader() {
		loops.Go(func() error { return r.fetchLoop(ctx, leader, cursors) })
	}
	ended := make(chan error)
	go func() { ended <- loops.Wait() }() // Wait cancels ctx, and so ends the watch.

	changed, err := r.watch(ctx)
	stop()
	return changed, cmp.Or(<-ended, err)
}

func (r *reader) byLeader() map[string][]*cursor {
	led := map[string][]*cursor{}
	for _, c := range r.cursors {
		if !c.done() {
			led[c.route.Leader] = append(led[c.route.Leader], c)
		}
	}
	return led
}

// adopt reroutes the cursors, and begins the partitions that are new.
func (r *reader) adopt(layout kafkawire.Layout) error {
	r.layout = layout
	for _, c := range r.cursors {
		if err := c.follow(layout); err != nil {
			return err
		}
	}
	for p := range layout {
		if !r.growing || r.cursors[p] != nil {
			continue
		}
		r.log.Info("found a new Kafka partition", "partition", p.String())
		if err := r.begin(p, 0, never); err != nil {
			return err
		}
	}
	return nil
}
