package file

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weirstream/weir/internal/lines"
	"github.com/weirstream/weir/stream"
)

func (r *run) replay(ranges []stream.Range) error {
	for _, span := range ranges {
		if span.From == span.Until {
			continue // a rename
		}
		path, err := r.locate(span)
		if err == nil {
			err = withFile(path, func(f *os.File) error {
				return r.emitSection(f, span.Partition, span.From, span.Until.Offset, func(lines.Block) bool { return true })
			})
		}
		if err != nil {
			return fmt.Errorf("cannot finish the last run's batch, which needs bytes %d to %d of %q; put that file back: %w",
				span.From.Offset, span.Until.Offset, span.Partition, err)
		}
	}
	return nil
}

// locate finds the file that span was read from, which may have been renamed.
func (r *run) locate(span stream.Range) (string, error) {
	if ok, err := holds(span.Partition, span.Until); ok || err != nil {
		return span.Partition, err
	}
	files, err := list(append([]string{filepath.Dir(span.Partition)}, r.patterns...))
	for _, file := range files {
		if ok, _ := holds(file.path, span.Until); ok { // an unreadable neighbour is no reason to stop
			return file.path, nil
		}
	}
	return "", cmp.Or(err, errChanged)
}
