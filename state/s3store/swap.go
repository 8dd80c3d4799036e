package s3store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// swapAttempts is how often a swap writes, if the server refuses although the head is as expected.
const swapAttempts = 4

// Swap checks the needed blobs, replaces the head and frees blobs in three steps, since S3 is atomic
// only within an object. A needed blob cannot vanish between the first two: only another swap frees
// blobs, and this swap then fails with a conflict.
func (s *store) Swap(ctx context.Context, job string, swap state.Swap) error {
	server, err := s.verify(ctx)
	if err != nil {
		return err
	}
	if err := s.replaceHead(ctx, job, swap, server); err != nil {
		return err
	}
	keys := make([]string, len(swap.Frees))
	for i, name := range swap.Frees {
		keys[i] = blobKey(job, name)
	}
	return s.bucket.delete(ctx, keys...)
}

// replaceHead first tries the ETag that it remembers. A refusal does not prove a conflict, since the
// same bytes may have a new ETag, or the write may have met another that then failed. Only a head
// that has just been read and differs does.
func (s *store) replaceHead(ctx context.Context, job string, swap state.Swap, server *traits) error {
	if last := s.known.head(job); last.holds(swap.Old) && !server.recreates {
		if err := s.writeHead(ctx, job, swap, last); !errors.Is(err, errCondition) {
			return err
		}
	}
	var backoff retry.Backoff
	for attempt := 1; ; attempt++ {
		current, err := s.expect(ctx, job, swap.Old)
		if err == nil {
			err = s.writeHead(ctx, job, swap, current)
		}
		if !errors.Is(err, errCondition) || attempt == swapAttempts {
			return err
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// writeHead writes the new head, if the needed blobs exist and the stored head is still old.
func (s *store) writeHead(ctx context.Context, job string, swap state.Swap, old version) error {
	if err := s.checkNeeds(ctx, job, swap); err != nil {
		return err
	}
	etag, err := s.bucket.putIf(ctx, headKey(job), swap.New, old.etag)
	if err == nil {
		s.known.swapped(job, newVersion(swap.New, etag), slices.Concat(swap.Needs, swap.Frees))
	}
	return err
}

// expect reads the head, and returns a conflict unless it is old.
func (s *store) expect(ctx context.Context, job string, old []byte) (version, error) {
	_, current, err := s.readHead(ctx, job)
	switch {
	case err != nil && !errors.Is(err, state.ErrNotFound):
		return version{}, err
	case !current.holds(old):
		return version{}, state.ErrConflict
	}
	return current, nil
}

func (s *store) readHead(ctx context.Context, job string) (head []byte, current version, _ error) {
	head, etag, err := s.bucket.get(ctx, headKey(job))
	if err == nil {
		current = newVersion(head, etag)
	}
	if err == nil || errors.Is(err, state.ErrNotFound) {
		s.known.saw(job, current)
	}
	return head, current, err
}

// checkNeeds lists the job's blobs, unless this store has just put all that are needed. It reports a
// conflict in preference to a missing blob.
func (s *store) checkNeeds(ctx context.Context, job string, swap state.Swap) error {
	if s.known.hasBlobs(job, swap.Needs) {
		return nil
	}
	listed, err := s.List(ctx, job)
	if err != nil {
		return err
	}
	name, missing := firstMissing(swap.Needs, listed)
	if !missing {
		return nil
	}
	if _, err := s.expect(ctx, job, swap.Old); err != nil {
		return err
	}
	return fmt.Errorf("blob %s: %w", name, state.ErrNotFound)
}

// firstMissing returns the first of names that listed lacks. It sorts listed.
func firstMissing(names, listed []string) (_ string, missing bool) {
	slices.Sort(listed)
	for _, name := range names {
		if _, found := slices.BinarySearch(listed, name); !found {
			return name, true
		}
	}
	return "", false
}
