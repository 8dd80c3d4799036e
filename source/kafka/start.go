package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/stream"
)

type bounds = map[kafkawire.Partition]kafkawire.Bounds

// read resumes from saved. With once, it stops at the stable offsets of now.
func (r *reader) read(ctx context.Context, saved map[string]stream.Position, once bool) error {
	r.topics, r.growing = r.config.Topics, !once
	found, err := r.survey(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	until := func(p kafkawire.Partition) int64 {
		if once {
			return found[p].Stable
		}
		return never
	}
	// Every saved position is checked before any new one is emitted.
	for p := range r.layout {
		if at, ok := saved[p.String()]; ok && err == nil {
			_, err = r.resume(p, at, until(p), found[p])
		}
	}
	for p := range r.layout {
		if r.cursors[p] == nil && err == nil {
			err = r.begin(p, found[p].Earliest, until(p))
		}
	}
	if err != nil {
		return err
	}
	return r.run(ctx)
}

// resume adds a cursor at a saved position, if that still means what it did.
func (r *reader) resume(p kafkawire.Partition, at stream.Position, until int64, b kafkawire.Bounds) (*cursor, error) {
	c, err := r.open(p, at, until)
	if err != nil {
		return nil, err
	}
	return c, checkRange(p, at.Offset, b)
}

// survey learns the layout and the bounds of r.topics. A job that has just
// started is more likely misconfigured than unlucky, so it waits for leaders
// only briefly, and not at all for a cluster or a topic that is not there.
func (r *reader) survey(ctx context.Context) (bounds, error) {
	deadline := time.Now().Add(r.config.Timeout)
	var found bounds
	err := retry.Do(ctx, r.log, "asking Kafka for offsets", func() (err error) {
		if r.layout, err = r.client.Layout(ctx, r.topics); err == nil {
			found, err = r.client.Bounds(ctx, r.layout)
		}
		if kafkawire.Transient(err) && !errors.Is(err, kafkawire.ErrNoCluster) && time.Now().Before(deadline) {
			return err
		}
		return retry.Permanent(err)
	})
	switch {
	case errors.Is(err, kafkawire.ErrNoCluster):
		return nil, fmt.Errorf("%w; check the address, and that Kafka listens there without TLS or SASL", err)
	case errors.Is(err, ErrNoTopic):
		return nil, fmt.Errorf("%w; check its spelling, or create it", err)
	case kafkawire.Transient(err):
		return nil, fmt.Errorf("not every partition could be read within %v: %w; check that its leader is up and that advertised.listeners can be reached from here",
			r.config.Timeout, err)
	}
	return found, err
}
