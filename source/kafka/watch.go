package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/internal/retry"
)

// absences is how many answers running must lack a topic before it counts as
// deleted. One broker that is behind the others is no reason to stop a job.
const absences = 4

// watch returns the cluster's layout once that differs from r.layout, or nil
// once ctx ends. It looks now and then, and whenever a fetch has failed.
func (r *reader) watch(ctx context.Context) (kafkawire.Layout, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, nil
		case <-r.doubt:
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
	absent := 0
	err = retry.Do(ctx, r.log, "asking Kafka for leaders", func() (err error) {
		layout, err = r.client.Layout(ctx, r.topics)
		if errors.Is(err, ErrNoTopic) {
			if absent++; absent < absences {
				return err
			}
		}
		if kafkawire.Transient(err) {
			return err
		}
		return retry.Permanent(err)
	})
	return layout, err
}
