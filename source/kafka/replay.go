package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A replayRange is one range to read again.
type replayRange struct{ from, until position }

// replay reads ranges, whose topics need not be in the config any more.
// Partitions are read side by side, and each one's ranges in order.
func (r *reader) replay(ctx context.Context, ranges []stream.Range) error {
	queues := map[kafkawire.Partition][]replayRange{}
	r.subscription = subscription{}
	for _, covers := range ranges {
		p, from, fromOK := parse(covers.Partition, covers.From)
		_, until, untilOK := parse(covers.Partition, covers.Until)
		if !fromOK || !untilOK {
			return fmt.Errorf("the unfinished batch read %q with another kind of source; run that once more", covers.Partition)
		}
		if from.Offset < until.Offset {
			queues[p] = append(queues[p], replayRange{from, until})
			r.subscription.assign(p)
		}
	}
	for len(queues) > 0 {
		if err := r.replayFirsts(ctx, queues); err != nil {
			return err
		}
	}
	return nil
}

// replayFirsts takes the first range from each queue, and reads it.
func (r *reader) replayFirsts(ctx context.Context, queues map[kafkawire.Partition][]replayRange) error {
	found, err := r.loadBounds(ctx)
	if err != nil {
		return err
	}
	for p, queue := range queues {
		s := queue[0]
		queues[p] = queue[1:]
		if len(queue) == 1 {
			delete(queues, p)
		}
		err := cmp.Or(r.open(p, s.from, s.until.Point), r.config.checkRange(p, s.from.Offset, found[p]), r.config.checkRange(p, s.until.Offset, found[p]))
		if err != nil {
			return err
		}
	}
	return cmp.Or(r.run(ctx), context.Cause(ctx))
}
