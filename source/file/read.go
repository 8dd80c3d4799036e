package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/lines"
	"github.com/weirstream/weir/stream"
)

// A last line with no ending is read once its file has been quiet for this long: briefly
// if the file came whole, and far longer if it is a log that grows.
const (
	quietFile = 5 * time.Second
	quietLog  = 5 * time.Minute
)

// read emits a cursor's file from its position up to the size that it was listed with.
func (r *run) read(ctx context.Context, c *cursor, now time.Time) error {
	if !r.isDue(c, now) {
		return nil
	}
	// An earlier generation is read under the live path, which keeps the log's lines
	// in order within a batch, and its event time in one place.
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

// isDue lets compressed data that was cut short come to rest before it is tried again,
// since each try starts from its beginning.
func (r *run) isDue(c *cursor, now time.Time) bool {
	switch {
	case !r.wants(c) || c.file == nil:
		return false
	case c.isBehind():
		return !c.cutShort || now.Sub(c.changed) >= pollInterval
	}
	return c.unterminated && (now.Sub(c.changed) >= c.patience() || c.isAbandoned(now))
}

func (r *run) readContent(ctx context.Context, c *cursor, content *content, now time.Time) error {
	if c.offset == 0 && c.expected > 0 && content.start > c.expected {
		r.feed.Skip(1, fmt.Errorf("file: %q was truncated before bytes %d to %d were copied or read; they are gone", c.path, c.expected, content.start))
	}
	if len(content.head) > 0 {
		c.expected = 0
	}
	c.unterminated, c.cutShort = false, false
	wanted := func(block lines.Block) bool {
		c.unterminated = block.Unterminated && !c.Flags.has(cut)
		if block.Unterminated && (c.Flags.has(cut) || block.From == block.Until || !r.takesLastLine(c, content, now)) {
			return false
		}
		c.unterminated = false
		return ctx.Err() == nil
	}
	limit := content.limit(c.file.info.Size())
	err := r.emitSection(c, content, limit, wanted)
	if grew, ok := errors.AsType[*lines.GrewError](err); ok && r.follows {
		r.feed.Logger().Warn("a last line was read when its file went quiet, and has since grown; it is read again, whole", "path", c.path, "byte", grew.Start)
		if c.place, err = content.placeAt(grew.Start); err == nil {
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
	if !c.told {
		r.feed.Logger().Warn("a compressed file is cut short; waiting for the rest", "path", c.path)
	}
	c.cutShort, c.told = true, true
	return nil
}

// patience is how long the cursor's file must be quiet before its last line is read.
func (c *cursor) patience() time.Duration {
	switch {
	case c.file.compressed || c.Flags.has(rotated) || c.succeeded != "":
		return 0
	case c.grew:
		return quietLog
	}
	return quietFile
}

// takesLastLine reports whether a line with no ending is whole. A writer that buffers
// its output leaves half a line for any length of time, but keeps the file open.
func (r *run) takesLastLine(c *cursor, content *content, now time.Time) bool {
	switch {
	case !r.follows || c.isAbandoned(now):
		return true
	case now.Sub(c.changed) < c.patience():
		return false
	case c.file.compressed || !hasWriter(content.file):
		return true
	}
	if !c.told {
		r.feed.Logger().Info("a last line waits for its ending, since its file is open for writing", "path", c.path)
	}
	c.told = true
	return false
}

// emitSection emits blocks from the cursor's position on, while they are wanted.
func (r *run) emitSection(c *cursor, content *content, until int64, wanted func(lines.Block) bool) error {
	if err := content.verify(c.place); err != nil {
		return err
	}
	file := *c.file // for the workers, which must not share the cursor's
	for block, err := range r.format.Section(content.text(c.carried), c.offset, until) {
		if err != nil || !wanted(block) {
			return orChanged(err)
		}
		next := c.position
		next.place, err = content.placeAt(block.Until)
		// Checking every block catches a file that is rewritten while it is read.
		if err := cmp.Or(err, content.verifyAgain(c.place)); err != nil {
			return err
		}
		next.carried = ""
		next.Flags.set(unread, block.Until < until)
		linesBefore := func() int { return countLines(r.format, file, block.From) }
		emitted := input{strconv.Quote(file.path), c.partition, linesBefore}.block(block, 0)
		emitted.Range = stream.Range{Partition: c.partition, From: c.stored(), Until: next.stored()}
		if err := r.feed.EmitBlock(emitted); err != nil {
			return err
		}
		c.position, c.saved = next, next
	}
	return content.verifyLength(until)
}
