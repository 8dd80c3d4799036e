package file

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/weirstream/weir/internal/connector/lines"
	"github.com/weirstream/weir/stream"
)

// emitSection emits blocks from the cursor's position on, while they are wanted.
func (r *run) emitSection(c *cursor, content *content, until int64, wanted func(lines.Block) bool) error {
	if err := content.verify(c.place); err != nil {
		return err
	}
	file := *c.file // The workers get a copy, since the cursor's entry may change.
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
		emitted := input{strconv.Quote(file.path), file.path, linesBefore}.block(block, 0)
		emitted.Origin = file.path
		emitted.Range = stream.Range{Partition: c.partition, From: c.stored(), Until: next.stored()}
		if err := r.feed.EmitBlock(emitted); err != nil {
			return err
		}
		c.position, c.saved = next, next
	}
	return content.verifyLength(until)
}

// An input says where a block's lines are from, in case one of them is bad.
type input struct {
	name, origin string
	// linesBefore counts those before the block, or returns -1 if it cannot. It is
	// called only for a line that stops the job.
	linesBefore func() int
}

// block converts a block of lines for the job. sliced is how many lines were cut from its front,
// which the line numbers in errors must include.
func (in input) block(block lines.Block, sliced int) stream.Block[string] {
	decode := func(_ context.Context, scratch []string, emit func([]string), reject func(stream.BadRecord) error) error {
		return block.Decode(scratch, emit, func(bad lines.BadLine) error {
			if err := reject(stream.BadRecord{Partition: in.origin, Offset: bad.Start, Data: bad.Data, Err: bad.Err}); err != nil {
				return fmt.Errorf("file: %s, byte %d: %w", in.line(sliced+bad.Index), bad.Offset, err)
			}
			return nil
		})
	}
	slice := func(from, until int64) stream.Block[string] {
		part, before := block.Slice(from, until)
		return in.block(part, sliced+before)
	}
	return stream.Block[string]{Size: block.Size(), TryDecode: decode, Strict: true, Slice: slice}
}

// line names a line by its index in the block.
func (in input) line(index int) string {
	if n := in.linesBefore(); n >= 0 {
		return fmt.Sprintf("%s, line %d", in.name, n+index+1)
	}
	return in.name
}

// countLines reads a file again to count its lines before an offset, or returns -1. That is slow,
// but it happens only for an error, and saves counting lines during normal reading.
func countLines(format lines.Format, file entry, offset int64) (n int) {
	err := file.with(nil, func(content *content) error {
		for block, err := range format.Section(content.text(""), 0, offset) {
			if err != nil {
				return err
			}
			n += block.Count()
		}
		return nil
	})
	if err != nil {
		return -1
	}
	return n
}
