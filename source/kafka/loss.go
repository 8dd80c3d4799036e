package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// verify asks a new leader whether its log holds all that the job has read.
// Offsets alone cannot tell: a truncated log may have grown again since.
func (r *reader) verify(ctx context.Context, leader string, cursors []*cursor) (failure error) {
	layout := kafkawire.Layout{}
	epochs := map[kafkawire.Partition]int32{}
	for _, c := range cursors {
		if c.needsValidation() {
			layout[c.Partition] = c.route
			epochs[c.Partition] = c.furthest().Epoch
		}
	}
	if len(epochs) == 0 {
		return nil
	}
	ends, err := r.client.EpochEnds(ctx, leader, layout, epochs)
	if err != nil {
		return err
	}
	for p := range epochs {
		c := r.cursors[p]
		switch err := cmp.Or(ends[p].Err, c.checkEpoch(ends[p].Offset)); {
		case err == nil:
			c.validatedEpoch = c.route.Epoch
		case fatal(err):
			return err
		default:
			failure = err
		}
	}
	return failure
}

// outOfRange finds out why a fetch was refused, and skips the deleted records if SkipLost is set.
func (r *reader) outOfRange(ctx context.Context, c *cursor, refusal error) error {
	found, err := r.client.Bounds(ctx, kafkawire.Layout{c.Partition: c.route})
	if err != nil {
		return err
	}
	b := found[c.Partition]
	if err := r.config.checkRange(c.Partition, c.at.Offset, b); err != nil || c.at.Offset >= b.Earliest {
		return cmp.Or(err, refusal)
	}
	to := c.route.At(min(b.Earliest, c.until.Offset))
	r.job.Skip(to.Offset-c.at.Offset,
		fmt.Errorf("kafka: partition %s: offsets %d to %d were deleted before the job read them", c.Partition, c.at.Offset, to.Offset-1))
	c.at = to // The range is empty, so that no replay looks for what was lost.
	r.results <- fetchResult{covers: c.advance(to.Point)}
	return nil
}
