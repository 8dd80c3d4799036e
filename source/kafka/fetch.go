package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/retry"
)

// runFetcher reads the partitions that one broker leads, until they are done or ctx ends. The
// partitions that have no leader get a fetcher too, which keeps failing until they have one.
func (r *reader) runFetcher(ctx context.Context, leader string, cursors []*cursor) error {
	var backoff retry.Backoff
	for failing := false; len(cursors) > 0 && ctx.Err() == nil; {
		moved, err := r.fetch(ctx, leader, cursors)
		cursors = requeue(cursors, moved)
		switch {
		case err == nil:
			backoff.Reset()
		case fatal(err):
			return err
		case ctx.Err() != nil:
			return nil
		case len(moved) == 0:
			r.report(err)
			_ = backoff.Wait(ctx) // If ctx has ended, the loop's condition stops it.
		// Other partitions moved, so there is no backoff, and only the first failure is logged.
		case !failing:
			r.report(err)
		}
		failing = err != nil
	}
	return nil
}

// fatal reports whether err must stop the job. That excludes an offset that a fetch refused but
// that is within the partition's bounds, as happens while a leader changes.
func fatal(err error) bool {
	return err != nil && !kafkawire.Transient(err) && !errors.Is(err, kafkawire.ErrOffsetOutOfRange)
}

// report logs a transient failure, and tells watch to refresh the layout.
func (r *reader) report(err error) {
	r.job.Logger().Warn("fetching from Kafka failed; retrying", "error", err)
	select {
	case r.fetchFailed <- struct{}{}:
	default:
	}
}

// requeue moves the cursors that advanced to the back, so that the partitions for which a full
// response had no room come first in the next request. It drops the cursors that are done.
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
func (r *reader) fetch(ctx context.Context, leader string, cursors []*cursor) (moved map[*cursor]bool, failure error) {
	if leader == "" {
		return nil, fmt.Errorf("partition %s: %w", cursors[0].Partition, kafkawire.ErrNoLeader)
	}
	failure = r.verify(ctx, leader, cursors)
	cursors = slices.DeleteFunc(slices.Clone(cursors), (*cursor).needsValidation)
	if fatal(failure) || len(cursors) == 0 {
		return nil, failure
	}
	if cursors = r.behind(ctx, cursors); len(cursors) == 0 {
		return nil, failure
	}
	answers, err := r.client.Fetch(ctx, leader, r.wants(cursors))
	if err != nil {
		return nil, err
	}
	moved = map[*cursor]bool{}
	for _, c := range cursors {
		before := c.at.Offset
		err := r.deliver(ctx, c, answers[c.Partition])
		if fatal(err) {
			return nil, err
		}
		failure = cmp.Or(failure, err)
		if c.at.Offset > before {
			moved[c] = true
		}
	}
	r.results <- fetchResult{ends: ends(cursors, answers)}
	return moved, failure
}

// aheadPause is how long a fetcher waits when all its partitions are far ahead in event time.
const aheadPause = 10 * time.Millisecond

// behind leaves out the partitions that are far ahead in event time.
func (r *reader) behind(ctx context.Context, cursors []*cursor) []*cursor {
	if ahead := r.job.Ahead(); len(ahead) > 0 {
		cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return ahead[c.Partition.String()] })
	}
	if len(cursors) == 0 {
		_ = retry.Pause(ctx, aheadPause) // If ctx has ended, runFetcher stops.
	}
	return cursors
}

func ends(cursors []*cursor, answers map[kafkawire.Partition]kafkawire.Fetched) map[string]int64 {
	ends := make(map[string]int64, len(cursors))
	for _, c := range cursors {
		if answer, ok := answers[c.Partition]; ok && answer.Err == nil {
			ends[c.Partition.String()] = c.end(answer.End)
		}
	}
	return ends
}

func (r *reader) wants(cursors []*cursor) []kafkawire.Want {
	wants := make([]kafkawire.Want, len(cursors))
	for i, c := range cursors {
		wants[i] = kafkawire.Want{Partition: c.Partition, Route: c.route, Offset: c.at.Offset, MaxBytes: r.pacer.fetchBytes()}
	}
	return wants
}

// deliver emits one partition's answer and moves its cursor past it.
func (r *reader) deliver(ctx context.Context, c *cursor, answer kafkawire.Fetched) error {
	if errors.Is(answer.Err, kafkawire.ErrOffsetOutOfRange) {
		return r.outOfRange(ctx, c, answer.Err)
	}
	spans, err := c.Split(answer, c.at.Offset, c.until.Offset)
	for _, span := range spans {
		if !r.pacer.admit(ctx, span.Records) {
			break
		}
		r.results <- fetchResult{covers: c.advance(kafkawire.Point{Offset: span.Until, Epoch: span.Epoch}), span: span, decoder: &c.Decoder}
	}
	return err
}
