package file

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/lines"
	"github.com/weirstream/weir/stream"
)

// replay finds each range's file as a survey would, from the position at its end.
func (r *run) replay(ranges []stream.Range) error {
	var ends []*cursor
	for _, span := range ranges {
		// Whatever the patterns are now, the file and all its generations are to be listed.
		c := newCursor(span.Partition, span.Until)
		c.Scope, c.Flags = r.scope, rotated
		ends = append(ends, c)
	}
	r.cursors = ends
	l, err := r.list()
	if err != nil {
		return err
	}
	m := newMatching(l)
	for i, span := range ranges {
		if span.From.Offset == span.Until.Offset {
			continue // it only moves a position
		}
		if err := r.replayRange(span, m.find(ends[i])); err != nil {
			return fmt.Errorf("cannot finish the last run's batch, which needs bytes %d to %d of %q; put that file back: %w",
				span.From.Offset, span.Until.Offset, ends[i].path, errors.Join(err, m.err))
		}
	}
	return nil
}

func (r *run) replayRange(span stream.Range, file *entry) error {
	if file == nil {
		return errChanged
	}
	c := newCursor(span.Partition, span.From)
	c.file = file
	return file.with(nil, func(content *content) error {
		return r.emitSection(c, content, span.Until.Offset, func(lines.Block) bool { return true })
	})
}
