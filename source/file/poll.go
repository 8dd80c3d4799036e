package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/retry"
)

const pollInterval = 250 * time.Millisecond

func readOnce(ctx context.Context, r *run) error {
	defer r.close()
	if err := r.start(); err != nil {
		return err
	}
	if err := r.readAll(ctx); err != nil {
		return err
	}
	for _, path := range r.pipes() {
		if err := r.readPipe(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

func follow(ctx context.Context, r *run) error {
	r.growing = true
	if r.feed.Once() {
		return readOnce(ctx, r)
	}
	r.follows = true
	defer r.close()
	if err := r.start(); err != nil {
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
		r.feed.Ends(map[string]int64{})
	}
	return group.Wait()
}

// start makes the first scan, and makes sure that no pattern is a mistake. One may
// match nothing because its file has been rotated and is yet to be made again.
func (r *run) start() error {
	if err := r.check(); err != nil {
		return err
	}
	r.load()
	unmatched, err := r.scan()
	if err != nil {
		return err
	}
	for _, pattern := range slices.DeleteFunc(unmatched, isPipe) {
		if err := checkUnmatched(pattern, r.follows); err != nil && !r.hasGenerationOf(pattern) {
			return err
		}
		r.feed.Logger().Warn("found no files", "pattern", pattern)
	}
	return nil
}

// hasGenerationOf reports whether the run follows a file that was rotated from a pattern.
func (r *run) hasGenerationOf(pattern string) bool {
	pattern, _ = filepath.Abs(pattern)
	if dir, err := realPath(filepath.Dir(pattern)); err == nil {
		pattern = filepath.Join(dir, filepath.Base(pattern))
	}
	return slices.ContainsFunc(r.cursors, func(c *cursor) bool {
		if c.Scope != r.scope || c.Flags.has(history) || c.file == nil {
			return false
		}
		live := cmp.Or(c.file.live, c.path)
		matches, _ := filepath.Match(pattern, live)
		return matches || pattern == live
	})
}

func (r *run) poll(ctx context.Context) error {
	for {
		if err := r.readAll(ctx); err != nil {
			return err
		}
		if retry.Pause(ctx, pollInterval) != nil {
			return nil
		}
		if _, err := r.scan(); err != nil {
			return err
		}
	}
}

// readAll saves what the last scan found, and reads each file up to the size that it had.
func (r *run) readAll(ctx context.Context) error {
	r.hold()
	if err := r.saveAll(); err != nil {
		return err
	}
	r.reportEnds()
	now := time.Now()
	for _, c := range r.cursors {
		if ctx.Err() != nil {
			return nil
		}
		switch err := r.read(ctx, c, now); {
		case errors.Is(err, errChanged) && r.follows: // The next scan works out what became of the file.
		case errors.Is(err, errChanged):
			return fmt.Errorf("%q: %w during the run; run again to read on, or use Follow, without Once, for files that rotate", c.file.path, err)
		case err != nil:
			return err
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return r.tidy(now)
}

// tidy forgets the cursors that have been missing for long enough, and gives the
// others their paths as their partitions.
func (r *run) tidy(now time.Time) error {
	r.forgetMissing(now)
	for _, c := range r.cursors {
		if !c.isBehind() {
			c.succeeded = ""
		}
		if !c.isMissing() && c.succeeded == "" {
			r.partitions.rename(c, c.path)
		}
	}
	err := r.saveAll()
	r.reportEnds()
	return err
}

// hold keeps files open, so that each can be read to its end even if it is deleted. If the system
// allows too few open files, it keeps those that changed most recently.
func (r *run) hold() {
	live := slices.DeleteFunc(slices.Clone(r.cursors), func(c *cursor) bool {
		worthHolding := r.wants(c) && c.file != nil && (c.isBehind() || r.follows && !c.file.compressed)
		if !worthHolding {
			c.release()
		}
		return !worthHolding
	})
	if most := maxOpenFiles(); len(live) > most {
		slices.SortStableFunc(live, func(a, b *cursor) int { return b.changed.Compare(a.changed) })
		for _, c := range live[most:] {
			if !c.isMissing() || !c.isBehind() {
				c.release()
			}
		}
		live = live[:most]
	}
	for _, c := range live {
		c.hold()
	}
}

func (r *run) close() {
	for _, c := range r.cursors {
		c.release()
	}
}
