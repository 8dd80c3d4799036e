package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// contents are an entry, with what it takes to read its rows.
type contents struct {
	*checkpoint.Entry
	job       job
	watermark int64
	say       func(message string)
}

// An emitter is given a row of a table, and bytes that sort as the row should. It may append to them.
type emitter func(order []byte, row ...any) error

// all emits everything that the entry stores.
func (c contents) all(ctx context.Context, emit emitter) error {
	switch {
	case c.Layout.Kind == checkpoint.EventClock:
		return c.eventTimes(emit)
	case c.Layout.Key == nil:
		return c.scan(ctx, func(row *sst.Row) error { return c.records(row, emit) })
	}
	return c.scan(ctx, c.keyRows(func(any) bool { return true }, emit))
}

// ofKey emits, in order, the rows of the key that a user has typed. It reads all the others only if
// it cannot work out the key's bytes.
func (c contents) ofKey(ctx context.Context, typed string, emit emitter) error {
	key, err := parseKey(c.Layout.Key, typed)
	if err != nil {
		return err
	}
	visit := c.keyRows(keyMatcher(key), emit)
	if encoded, ok := encodeKey(c.Layout.Key, key); ok {
		return c.find(ctx, encoded, visit)
	}
	return c.scan(ctx, visit)
}

// largeState is the size from which reading an entry is announced, since it takes a while.
const largeState = 16 << 20

func (c contents) announce() {
	if c.Bytes() >= largeState {
		c.say(fmt.Sprintf("reading %v", size(c.Bytes())))
	}
}

// scan pins the files first, since a running job may free some long before the scan would reach them.
func (c contents) scan(ctx context.Context, visit func(*sst.Row) error) error {
	c.announce()
	unpin, err := c.job.Pin(ctx, c.Entry)
	defer unpin()
	if err != nil {
		return err
	}
	view, err := c.job.Rows(ctx, c.Entry)
	if err != nil {
		return err
	}
	defer view.Release()
	return view.Scan(ctx, sst.Everything, visit)
}

// find looks a key up under each tag.
func (c contents) find(ctx context.Context, key []byte, visit func(*sst.Row) error) error {
	if len(c.Unsorted) > 0 {
		c.announce()
	}
	view, err := c.job.Rows(ctx, c.Entry)
	if err != nil {
		return err
	}
	defer view.Release()
	tags, err := view.Tags(ctx)
	lookup := lsm.Lookup{HasSubs: true}
	for i := 0; err == nil && i < len(tags); i++ {
		var failure error
		lookup.Keys.Add(key, 0)
		err = view.Find(ctx, &lookup, tags[i], func(_ int32, row *sst.Row) { failure = cmp.Or(failure, visit(row)) })
		err = cmp.Or(err, failure)
	}
	return err
}
