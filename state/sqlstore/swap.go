package sqlstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/connector/sqlcheck"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

// freesPerStatement bounds how long one statement holds its locks.
const freesPerStatement = 1000

// Swap compares the head, checks the needed blobs and replaces the head in one
// statement. The freed blobs go afterwards.
func (s *store) Swap(ctx context.Context, job string, swap state.Swap) error {
	if err := cmp.Or(checkNames(swap.Needs...), checkNames(swap.Frees...), s.prepare(ctx)); err != nil {
		return s.explain(err)
	}
	statement, args := s.swapStatement(job, swap)
	switch changed, err := s.write(ctx, statement, args...); {
	case sqlcheck.KeyTaken(err):
		return s.explain(state.ErrConflict)
	case err != nil:
		return s.explain(err)
	case changed == 0:
		return s.explain(s.whyRefused(ctx, job, swap))
	}
	return s.explain(s.free(ctx, job, swap.Frees))
}

// swapStatement returns the statement that replaces or creates a head. It increments a count of
// swaps, so that MySQL reports a changed row even when the head is the same.
func (s *store) swapStatement(job string, swap state.Swap) (statement string, args []any) {
	head, headArgs := s.dialect.bind(swap.New)
	if swap.Old != nil {
		return fmt.Sprintf("UPDATE weir_heads SET head = %s, swaps = swaps + 1 WHERE job_id = '%s' AND %s = '%s' AND %s",
			head, digest(job), s.dialect.digest("head"), digest(swap.Old), allExist(job, swap.Needs)), headArgs
	}
	name, nameArgs := s.dialect.bind([]byte(job))
	return fmt.Sprintf("INSERT INTO weir_heads (job_id, job, head, swaps) SELECT '%s', %s, %s, 1 FROM (SELECT 1) AS one WHERE %s",
		digest(job), name, head, allExist(job, swap.Needs)), slices.Concat(nameArgs, headArgs)
}

func (s *store) whyRefused(ctx context.Context, job string, swap state.Swap) error {
	head, err := s.head(ctx, job)
	switch {
	case err != nil && !errors.Is(err, state.ErrNotFound):
		return err
	case len(swap.Needs) > 0 && bytes.Equal(head, swap.Old):
		return fmt.Errorf("a blob that the swap needs: %w", state.ErrNotFound)
	}
	return state.ErrConflict
}

func (s *store) free(ctx context.Context, job string, names []string) error {
	for some := range slices.Chunk(names, freesPerStatement) {
		if _, err := s.write(ctx, "DELETE "+fromBlobs(job, some)); err != nil {
			return err
		}
	}
	return nil
}

func allExist(job string, names []string) string {
	if len(names) == 0 {
		return "TRUE"
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return fmt.Sprintf("(SELECT COUNT(*) %s) = %d", fromBlobs(job, names), len(names))
}

// fromBlobs writes names, which must have passed checkNames, as literals. Parameters are limited in
// number, and each count of them would be another statement to prepare.
func fromBlobs(job string, names []string) string {
	return fmt.Sprintf("FROM weir_blobs WHERE job_id = '%s' AND name IN ('%s')", digest(job), strings.Join(names, "', '"))
}

var blobName = regexp.MustCompile(`^[a-z0-9-]{1,255}$`)

func checkNames(names ...string) error {
	for _, name := range names {
		if !blobName.MatchString(name) {
			return retry.Permanent(fmt.Errorf("%q cannot name a blob; use up to 255 lower-case letters, digits and hyphens", name))
		}
	}
	return nil
}
