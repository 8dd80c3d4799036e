package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/stream"
)

// watch returns the cluster's layout once that differs from r.layout, or nil once ctx ends. It
// checks every Config.Refresh, and whenever a fetch has failed.
func (r *reader) watch(ctx context.Context) (kafkawire.Layout, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, nil
		case <-r.fetchFailed:
		case <-time.After(r.config.Refresh):
		}
		layout, err := r.refresh(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, nil
		case errors.Is(err, ErrNoTopic):
			return nil, fmt.Errorf("%w; it was deleted while the job was reading it", err)
		case err != nil || !maps.Equal(layout, r.layout):
			return layout, err
		}
	}
}

// refresh asks for the layout, however long the cluster is down.
func (r *reader) refresh(ctx context.Context) (layout kafkawire.Layout, err error) {
	err = retry.Do(ctx, r.job.Logger(), "asking Kafka for leaders", func() (err error) {
		if layout, err = r.subscription.layout(ctx, r.client); kafkawire.Transient(err) {
			return err
		}
		return retry.Permanent(err)
	})
	return layout, err
}

// gone reports whether a pattern has stopped matching p. Its cursor is kept, in case a broker's
// metadata was only behind, or another topic takes the name.
func (r *reader) gone(p kafkawire.Partition, layout kafkawire.Layout) bool {
	_, exists := layout[p]
	return !exists && r.subscription.pattern != nil
}

// adopt reroutes the cursors, and opens the partitions that are new.
func (r *reader) adopt(layout kafkawire.Layout) error {
	for p, c := range r.cursors {
		if r.gone(p, layout) && !r.gone(p, r.layout) {
			r.job.Logger().Warn("a Kafka partition was deleted, with whatever the job had not read", "partition", p.String(), "offset", c.at.Offset)
			r.results <- fetchResult{ends: map[string]int64{p.String(): stream.Gone}}
		}
		if err := c.follow(layout[p]); err != nil {
			return err
		}
	}
	r.layout = layout
	if !r.discovers {
		return nil
	}
	return r.openNewPartitions()
}

func (r *reader) openNewPartitions() error {
	found := positions{}
	for p, route := range r.layout {
		if r.cursors[p] != nil || !r.job.Owns(p.String()) {
			continue
		}
		r.job.Logger().Info("found a new Kafka partition", "partition", p.String())
		found[p] = cmp.Or(r.saved[p], route.At(0))
		if err := r.open(p, found[p], upTo(never)); err != nil {
			return err
		}
	}
	if len(found) == 0 {
		return nil
	}
	return r.job.Start(storeAll(found))
}
