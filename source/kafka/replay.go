package kafka

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/stream"
)

// replay reads ranges one after another. Their topics need not be in the config
// any more.
func (r *reader) replay(ctx context.Context, ranges []stream.Range) error {
	if len(ranges) == 0 {
		return nil
	}
	partitions, topics := make([]kafkawire.Partition, len(ranges)), make([]string, len(ranges))
	for i, covers := range ranges {
		p, err := kafkawire.ParsePartition(covers.Partition)
		if err != nil {
			return fmt.Errorf("the checkpoint is another kind of source's: %w; give this source a new name", err)
		}
		partitions[i], topics[i] = p, p.Topic
	}
	r.topics = distinct(topics)
	found, err := r.survey(ctx)
	for i := 0; i < len(ranges) && err == nil; i++ {
		err = r.replayRange(ctx, partitions[i], ranges[i], found)
	}
	return err
}

func (r *reader) replayRange(ctx context.Context, p kafkawire.Partition, covers stream.Range, found bounds) error {
	b, ok := found[p]
	if !ok {
		return fmt.Errorf("topic %q has no partition %d any more: %w; %s", p.Topic, p.Index, ErrRecreated, startOver)
	}
	c, err := r.resume(p, covers.From, covers.Until.Offset, b)
	if err != nil {
		return err
	}
	if err := checkRange(p, c.until, b); err != nil {
		return err
	}
	if c.done() {
		return r.emit(piece{covers: covers})
	}
	if err := r.run(ctx); err != nil || c.done() {
		return err
	}
	return context.Cause(ctx)
}
