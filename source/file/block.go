package file

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/lines"
	"github.com/weirstream/weir/stream"
)

// An input says where a block's lines are from, in case one of them is bad.
type input struct {
	name, partition string
	// linesBefore counts those before the block, or returns -1 if it cannot. It is
	// called only for a line that stops the job.
	linesBefore func() int
}

// block numbers its lines from those before it, and those that were sliced off.
func (in input) block(block lines.Block, sliced int) stream.Block[string] {
	decode := func(_ context.Context, scratch []string, emit func([]string), reject func(stream.BadRecord) error) error {
		return block.Decode(scratch, emit, func(bad lines.BadLine) error {
			if err := reject(stream.BadRecord{Partition: in.partition, Offset: bad.Start, Data: bad.Data, Err: bad.Err}); err != nil {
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

// countLines reads a file again to count its lines before an offset, or returns -1.
// That is slow once, for an error, so that reading is never slowed by counting.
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
