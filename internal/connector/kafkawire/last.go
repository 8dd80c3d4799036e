package kafkawire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

var errUnstable = errors.New("an open transaction hides its latest records")

// Last returns the value of the last committed record with a key, or nil if there is none. It
// searches back from the end of the partition, in ever longer ranges.
func (c *Client) Last(ctx context.Context, p Partition, route Route, key string) (value []byte, err error) {
	bounds, err := c.awaitStable(ctx, p, route)
	if err != nil {
		return nil, err
	}
	found := false
	for until, length := bounds.Stable, int64(4); until > bounds.Earliest && !found && err == nil; length *= 4 {
		from := max(until-length, bounds.Earliest)
		err = c.scan(ctx, Want{Partition: p, Route: route, Offset: from}, until, func(r *Record) {
			if string(r.Key) == key {
				value, found = r.Value, true
			}
		})
		until = from
	}
	return bytes.Clone(value), err
}

// awaitStable waits until the last stable offset of p has reached what is now its end. An open
// transaction hides whatever follows it, even what other producers have committed.
func (c *Client) awaitStable(ctx context.Context, p Partition, route Route) (Bounds, error) {
	var now Bounds
	goal := int64(-1)
	err := c.RetryWhile(ctx, func(err error) bool { return errors.Is(err, errUnstable) }, func() error {
		all, err := c.Bounds(ctx, Layout{p: route})
		if err != nil {
			return err
		}
		now = all[p]
		if goal < 0 {
			goal = now.End
		}
		if now.Stable < goal {
			return fmt.Errorf("partition %s: %w, from offset %d on", p, errUnstable, now.Stable)
		}
		return nil
	})
	return now, err
}

// scan yields the committed records from want's offset up to until.
func (c *Client) scan(ctx context.Context, want Want, until int64, yield func(*Record)) (err error) {
	for err == nil && want.Offset < until {
		want.Offset, err = c.ReadOnce(ctx, want, until, yield)
	}
	return err
}

// ReadOnce yields the committed records before until that one fetch brings, and
// returns the offset after them.
func (c *Client) ReadOnce(ctx context.Context, want Want, until int64, yield func(*Record)) (next int64, _ error) {
	answers, err := c.Fetch(ctx, want.Route.Leader, []Want{want})
	if err != nil {
		return want.Offset, err
	}
	d := &Decoder{Partition: want.Partition, MaxBatchBytes: DefaultMaxBatchBytes}
	spans, err := d.Split(answers[want.Partition], want.Offset, until)
	for i := 0; err == nil && i < len(spans); i++ {
		want.Offset = spans[i].Until
		err = d.Decode(spans[i], yield)
	}
	return want.Offset, err
}
