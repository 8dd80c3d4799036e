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

// unmatched is stored in the checkpoint, in place of any position, for a pattern that matched
// nothing. Topics that are created before the next run then count as added, and are read in full.
const unmatched = "kafka:unmatched"

// read reads the subscribed partitions from their stored positions on.
func (r *reader) read(ctx context.Context) error {
	r.discovers = !r.job.Once()
	r.pacer = newPacer((r.config.MaxRate + r.job.Shards() - 1) / r.job.Shards())
	r.job.Ends(nil)
	err := r.begin(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	return r.run(ctx)
}

// begin opens a cursor for every partition. It stores the new positions only
// once it has checked them all.
func (r *reader) begin(ctx context.Context) error {
	r.saved = parseAll(r.job.Positions())
	found, err := r.loadBounds(ctx)
	if err == nil && r.resumesFromGroup() {
		err = r.retryAtStart(ctx, func() error { return r.loadGroup(ctx) })
	}
	if err != nil {
		return err
	}
	starts, err := r.locate(ctx, found)
	if err != nil {
		return err
	}
	ends := map[string]int64{}
	for p, at := range starts {
		if !r.job.Owns(p.String()) {
			continue
		}
		until := upTo(never)
		if r.job.Once() {
			until = upTo(found[p].Stable)
		}
		if err := cmp.Or(r.open(p, at, until), r.config.checkRange(p, at.Offset, found[p])); err != nil {
			return err
		}
		ends[p.String()] = r.cursors[p].end(found[p].End)
	}
	if err := r.store(ctx, starts); err != nil {
		return err
	}
	r.job.Ends(ends)
	return nil
}

func (r *reader) resumesFromGroup() bool { return r.config.Group != "" && r.job.Stateless() }

func (r *reader) loadGroup(ctx context.Context) error {
	points, err := r.client.Committed(ctx, r.config.Group)
	for p, point := range points {
		if route, read := r.layout[p]; read {
			r.saved[p] = position{Point: point, TopicID: route.TopicID.String()}
		}
	}
	return err
}

// locate returns where each partition resumes or starts.
func (r *reader) locate(ctx context.Context, found bounds) (positions, error) {
	var chosen offsets
	if fresh := r.fresh(); len(fresh) > 0 && r.config.Start.locate != nil {
		err := r.retryAtStart(ctx, func() (err error) {
			chosen, err = r.config.Start.locate(ctx, r.client, fresh, found)
			return err
		})
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(chosen, func(p kafkawire.Partition, _ int64) bool { _, ok := fresh[p]; return !ok })
	}
	starts := positions{}
	for p, route := range r.layout {
		offset, ok := chosen[p]
		if !ok {
			offset = found[p].Earliest
		}
		starts[p] = cmp.Or(r.saved[p], route.At(offset))
	}
	return starts, nil
}

// fresh returns the partitions that Config.Start applies to. Any other partition with no position
// was added since the job began, and is read from its start.
func (r *reader) fresh() kafkawire.Layout {
	_, begun := r.job.Positions()[unmatched]
	known := map[string]bool{}
	for p := range r.saved {
		known[p.Topic] = true
		begun = true
	}
	fresh := kafkawire.Layout{}
	for p, route := range r.layout {
		if !known[p.Topic] && (!begun || r.subscription.pattern == nil) {
			fresh[p] = route
		}
	}
	return fresh
}

func (r *reader) store(ctx context.Context, starts positions) error {
	if len(starts) == 0 {
		r.job.Logger().Warn("no Kafka topic matches yet", "pattern", r.config.Pattern)
		return r.job.Start(map[string]stream.Position{unmatched: {}})
	}
	if err := r.job.Start(storeAll(starts)); err != nil || !r.resumesFromGroup() {
		return err
	}
	return r.retryAtStart(ctx, func() error { return r.client.Commit(ctx, r.config.Group, r.subscription.points(starts)) })
}

// loadBounds learns the layout and the bounds of the subscription.
func (r *reader) loadBounds(ctx context.Context) (found bounds, err error) {
	err = r.retryAtStart(ctx, func() (err error) {
		if r.layout, err = r.subscription.layout(ctx, r.client); err == nil {
			found, err = r.client.Bounds(ctx, r.layout)
		}
		return err
	})
	return found, err
}

// retryAtStart retries a request at the start of a run. A failure then is more likely to be a
// mistake in the config than an outage. It therefore waits for leaders only for Config.Timeout, and
// does not wait at all for a cluster or a topic that is not there.
func (r *reader) retryAtStart(ctx context.Context, ask func() error) error {
	retriable := func(err error) bool { return kafkawire.Transient(err) && !errors.Is(err, kafkawire.ErrNoCluster) }
	deadline := time.Now().Add(r.config.Timeout)
	err := retry.Do(ctx, r.job.Logger(), "asking Kafka for offsets", func() error {
		err := ask()
		if retriable(err) && time.Now().Before(deadline) {
			return err
		}
		return retry.Permanent(err)
	})
	switch {
	case errors.Is(err, ErrNoTopic):
		return fmt.Errorf("%w; check its spelling, or create it", err)
	case retriable(err):
		return fmt.Errorf("not every partition could be read within %v: %w; check that its leader is up and that advertised.listeners can be reached from here",
			r.config.Timeout, err)
	}
	return err
}
