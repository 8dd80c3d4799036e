package file

import (
	"errors"
	"fmt"
	"os"

	"github.com/weirstream/weir/internal/connector/lines"
	"github.com/weirstream/weir/stream"
)

// replay finds each range's file as a scan would, from the position at its end.
func (r *run) replay(ranges []stream.Range) error {
	for _, span := range ranges {
		// Whatever the patterns are now, the file and all its generations are to be listed.
		c := newCursor(span.Partition, span.Until)
		c.Scope, c.Flags = r.scope, rotated
		r.cursors = append(r.cursors, c)
	}
	finder := finder{run: r}
	for i, span := range ranges {
		if span.From.Offset == span.Until.Offset {
			continue // The range only moves a position.
		}
		c := newCursor(span.Partition, span.From)
		var err error
		if c.file, c.handle, err = finder.open(r.cursors[i]); err == nil {
			err = r.replayRange(c, span.Until.Offset)
		}
		if err != nil {
			return fmt.Errorf("cannot finish the last run's batch, which needs bytes %d to %d of %q; put that file back: %w",
				span.From.Offset, span.Until.Offset, c.path, err)
		}
	}
	return nil
}

func (r *run) replayRange(c *cursor, until int64) error {
	defer c.release()
	return c.file.with(c.handle, func(content *content) error {
		return r.emitSection(c, content, until, func(lines.Block) bool { return true })
	})
}

// A finder opens the files of a replay. It lists the files again only if one is not in its listing.
type finder struct {
	*run
	*matching
}

func (f *finder) open(c *cursor) (*entry, *os.File, error) {
	for range maxListings {
		if f.matching == nil {
			l, err := f.list()
			if err != nil {
				return nil, nil, err
			}
			f.matching = newMatching(l)
		}
		if e := f.find(c); e != nil {
			if handle, err := e.open(); !errors.Is(err, errChanged) {
				return e, handle, err
			}
		}
		if f.err != nil {
			return nil, nil, f.err
		}
		f.matching = nil
	}
	return nil, nil, errChanged
}
