package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/internal/retry"
)

// fetchLoop reads the partitions that one broker leads, until they are done or
// ctx ends. Those with no leader have a loop too, which only ever fails.
func (r *reader) fetchLoop(ctx context.Context, leader string, cursors []*cursor) error {
	var backoff retry.Backoff
	for failing := false; len(cursors) > 0 && ctx.Err() == nil; {
		moved, err := r.fetch(ctx, leader, cursors)
		cursors = requeue(cursors, moved)
		switch {
		case err == nil:
			backoff.Reset()
		case !transient(err):
			return err
		case ctx.Err() != nil:
			return nil
		case len(moved) == 0:
			r.report(err)
			_ = backoff.Wait(ctx) // The loop's condition sees to ctx.
		case !failing: // One partition's trouble neither slows the others nor floods the log.
			r.report(err)
		}
		failing = err != nil
	}
	return nil
}

// transient includes an offset that a fetch refused but the partition's bounds
// allow, as happens while a leader changes.
func transient(err error) bool {
	return kafkawire.Transient(err) || errors.Is(err, kafkawire.ErrOffsetOutOfRange)
}

// report logs a transient failure and has the watcher look at the layout.
func (r *reader) report(err error) {
	r.log.Warn("fetching from Kafka failed; retrying", "error", err)
	select {
	case r.doubt <- struct{}{}:
	default:
	}
}

// requeue sends the cursors that moved to the back, so that those a full reply
// had no room for come first in the next. It drops those that are done.
func requeue(cursors []*cursor, moved map[*cursor]bool) []*cursor {
	var front, back []*cursor
	for _, c := range cursors {
		switch {
		case !moved[c]:
			front = append(front, c)
		case !c.done():
			back = append(back, c)
		}
	}
	return slices.Concat(front, back)
}

// fetch makes one request and emits what it brings. A transient error in one
// partition does not keep the others from moving.
func (r *reader) fetch(ctx context.Context, leader string, cursors []*cursor) (moved map[*cursor]bool, trouble error) {
	if leader == "" {
		return nil, fmt.Errorf("partition %s: %w", cursors[0].Partition, kafkawire.ErrNoLeader)
	}
	wants := make([]kafkawire.Want, len(cursors))
	for i, c := range cursors {
		wants[i] = kafkawire.Want{Partition: c.Partition, Route: c.route, Offset: c.at.Offset}
	}
	answers, err := r.client.Fetch(ctx, leader, wants)
	if err != nil {
		return nil, err
	}
	moved = map[*cursor]bool{}
	for i, c := range cursors {
		err := r.deliver(ctx, c, answers[c.Partition])
		if err != nil && !transient(err) {
			return nil, err
		}
		trouble = cmp.Or(trouble, err)
		if c.at.Offset > wants[i].Offset {
			moved[c] = true
		}
	}
	return moved, trouble
}

// deliver emits one partition's answer and moves its cursor past it.
func (r *reader) deliver(ctx context.Context, c *cursor, answer kafkawire.Fetched) error {
	if errors.Is(answer.Err, kafkawire.ErrOffsetOutOfRange) {
		return cmp.Or(r.checkBounds(ctx, c), answer.Err)
	}
	if answer.Err != nil {
		return answer.Err
	}
	spans, err := c.Split(answer, c.at.Offset, c.until)
	if err != nil {
		return err
	}
	for _, span := range spans {
		if err := r.emit(piece{c.advance(span.Until), span, &c.Decoder}); err != nil {
			return err
		}
	}
	return nil
}

// checkBounds finds the offsets that a refused fetch does not give.
func (r *reader) checkBounds(ctx context.Context, c *cursor) error {
	found, err := r.client.Bounds(ctx, kafkawire.Layout{c.Partition: c.route})
	if err != nil {
		return err
	}
	return checkRange(c.Partition, c.at.Offset, found[c.Partition])
}
