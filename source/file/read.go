package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/lines"
	"github.com/weirstream/weir/stream"
)

const pollInterval = 250 * time.Millisecond

func readOnce(ctx context.Context, r *run) error {
	if err := r.check(false); err != nil {
		return err
	}
	files, err := r.survey()
	if err != nil {
		return err
	}
	r.announce(files)
	for _, file := range files {
		if err := r.readFile(ctx, file, false); errors.Is(err, errChanged) {
			return fmt.Errorf("%q: %w during the run; run again, or use Follow for files that rotate", file.path, err)
		} else if err != nil {
			return err
		}
		if ctx.Err() == nil {
			r.feed.Ends(map[string]int64{file.path: stream.Finished})
		}
	}
	for _, path := range r.pipes() {
		if err := r.readPipe(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

func follow(ctx context.Context, r *run) error {
	if r.feed.Once() {
		return readOnce(ctx, r)
	}
	if err := r.check(true); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	pipes := r.pipes()
	for _, path := range pipes {
		group.Go(func() error { return r.readPipe(ctx, path) })
	}
	if len(pipes) < len(r.patterns) {
		group.Go(func() error { return r.poll(ctx) })
	} else {
		r.announce(nil)
	}
	return group.Wait()
}

func (r *run) poll(ctx context.Context) error {
	for {
		files, err := r.survey()
		if err != nil {
			return err
		}
		r.announce(files)
		for _, file := range files {
			// The next survey works out what became of a file that changed.
			if err := r.readFile(ctx, file, true); err != nil && !errors.Is(err, errChanged) {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollInterval):
		}
	}
}

// announce tells the job where files end. One that has been read ends at its
// position, even if a line is unfinished there.
func (r *run) announce(files []match) {
	ends := make(map[string]int64, len(files))
	for _, file := range r.announced {
		ends[file.path] = stream.Gone
	}
	r.announced = files
	for _, file := range files {
		if ends[file.path] = file.info.Size(); r.untouched(file) {
			ends[file.path] = r.positions[file.path].Offset
		}
	}
	r.feed.Ends(ends)
}

// readFile emits file from its position up to the size it was listed with.
func (r *run) readFile(ctx context.Context, file match, growing bool) error {
	if ctx.Err() != nil || r.untouched(file) {
		return nil
	}
	return withFile(file.path, func(f *os.File) error {
		if info, err := f.Stat(); err != nil || !os.SameFile(info, file.info) {
			return cmp.Or(err, errChanged)
		}
		wanted := func(b lines.Block) bool { return ctx.Err() == nil && (!growing || !b.Unterminated) }
		if err := r.emitSection(f, file.path, r.positions[file.path], file.info.Size(), wanted); err != nil {
			return err
		}
		r.finished[file.path] = file.info
		return nil
	})
}

// emitSection emits blocks of f as ranges of partition, while they are wanted.
func (r *run) emitSection(f *os.File, partition string, from stream.Position, until int64, wanted func(lines.Block) bool) error {
	for block, err := range r.format.Section(f, from.Offset, max(until, from.Offset)) {
		if errors.Is(err, lines.ErrLineGrew) {
			return fmt.Errorf("%q, %w", f.Name(), err)
		} else if err != nil || !wanted(block) {
			return orChanged(err)
		}
		// Checking every block catches a file that is rewritten while it is read.
		next, err := positionAt(f, block.Until)
		if err := cmp.Or(err, verify(f, from)); err != nil {
			return err
		}
		at := stream.Range{Partition: partition, From: from, Until: next}
		if err := r.emit(strconv.Quote(f.Name()), block, at, func() int { return r.countLines(f.Name(), block.From) }); err != nil {
			return err
		}
		r.positions[partition], from = next, next
	}
	_, err := positionAt(f, until) // fails if the section ended early
	return err
}

// countLines reads path again to count its lines before offset, or returns -1.
// That is slow once, for an error, so that reading is never slowed by counting.
func (r *run) countLines(path string, offset int64) (n int) {
	f, err := os.Open(path)
	if err != nil {
		return -1
	}
	defer f.Close()
	for block, err := range r.format.Section(f, 0, offset) {
		if err != nil {
			return -1
		}
		n += block.Count()
	}
	return n
}
