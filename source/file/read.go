package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weirstream/weir/internal/connector/lines"
	"github.com/weirstream/weir/stream"
)

// read emits a cursor's file from its position up to the size that it was listed with.
func (r *run) read(ctx context.Context, c *cursor, now time.Time) error {
	if !r.isDue(c, now) {
		return nil
	}
	// An earlier generation is read under the live path's partition. That keeps the log's lines in
	// order within a batch, and gives the log a single event time.
	if !c.isMissing() || c.succeeded != "" {
		r.partitions.rename(c, cmp.Or(c.succeeded, c.path))
	}
	if err := r.saveChanges(); err != nil {
		return err
	}
	err := c.file.with(c.handle, func(content *content) error { return r.readContent(ctx, c, content, now) })
	if err != nil && !errors.Is(err, errChanged) {
		return fmt.Errorf("%q, %w", c.file.path, err)
	}
	if !r.follows && err == nil && ctx.Err() == nil {
		r.feed.Ends(map[string]int64{c.partition: stream.Finished})
	}
	return err
}

// isDue reports whether to read a cursor's file now. Compressed data that was cut short must stop
// changing before it is tried again, since each attempt starts from its beginning.
func (r *run) isDue(c *cursor, now time.Time) bool {
	switch {
	case !r.wants(c) || c.file == nil:
		return false
	case c.isBehind():
		return !c.cutShort || now.Sub(c.changed) >= pollInterval
	}
	return c.unterminated && (now.Sub(c.changed) >= c.quietPeriod() || c.isAbandoned(now))
}

func (r *run) readContent(ctx context.Context, c *cursor, content *content, now time.Time) error {
	r.checkHole(c, content)
	c.unterminated, c.cutShort = false, false
	wanted := func(block lines.Block) bool {
		return ctx.Err() == nil && (!block.Unterminated || r.takesLastLine(c, content, block, now))
	}
	limit := content.limit(c.file.info.Size())
	err := r.emitSection(c, content, limit, wanted)
	if grew, ok := errors.AsType[*lines.GrewError](err); ok && r.growing {
		if err = r.stepBack(c, content, grew.Start); err == nil {
			err = r.emitSection(c, content, limit, wanted)
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = r.cutShort(c)
	}
	if err == nil && ctx.Err() == nil {
		c.finish()
	}
	return err
}

// finish notes that the cursor's file has been read as far as it can be.
func (c *cursor) finish() {
	c.read = c.file
	c.Flags.set(unread, (c.unterminated || c.cutShort) && !c.isEmpty())
	if c.file.compressed && !c.cutShort {
		c.Size = uint32(c.file.info.Size())
	}
}

func (r *run) cutShort(c *cursor) error {
	if !r.follows {
		return errors.New("its compressed data is cut short; wait until it is written, replace it, or leave it out with WithExclude")
	}
	if !c.waitLogged {
		r.feed.Logger().Warn("a compressed file is cut short; waiting for the rest", "path", c.path)
	}
	c.cutShort, c.waitLogged = true, true
	return nil
}
