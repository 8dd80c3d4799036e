package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// A Table is reference data that a job loads whole, and again every period.
type Table[K comparable, W any] struct {
	job  *Job
	rows map[K]W
}

// Table returns a table for [Keyed.JoinTable]. Load is called for a run's first
// batch, and then for the first batch that is a period or more later. The batch
// waits for it, and an error is retried with backoff unless it is [Permanent].
// Nothing may change the map once it is returned.
//
// The table is not checkpointed, so a batch that is repeated after a crash sees
// it as it is then.
func (j *Job) Table[K comparable, W any](period time.Duration, load func(context.Context) (map[K]W, error)) *Table[K, W] {
	site, t := newSite("Table"), &Table[K, W]{job: j}
	if period <= 0 {
		j.report(site, fmt.Errorf("the period %v is not positive; try time.Minute", period))
	}
	var loadedAt time.Time
	j.barrier(site, func(step *engine.Step) {
		if now := time.Unix(0, step.Stamp.Time); loadedAt.IsZero() || now.Sub(loadedAt) >= period {
			loadedAt = now
			step.Fail(step.Retry(step.Context, "loading a table", func() (err error) {
				t.rows, err = load(step.Context)
				return err
			}))
		}
	})
	return t
}

// JoinTable enriches each pair with the table's row for its key, and keeps the
// pairs in order. A whole batch sees one version of the table.
func (s Keyed[K, V]) JoinTable[W, R any](t *Table[K, W], f func(value V, row W, ok bool) R) Keyed[K, R] {
	site := newSite("JoinTable")
	if t.job != s.node.job {
		s.node.job.report(site, errors.New("the table belongs to another job; make one with this job's Table"))
	}
	return keyed(enrich(s.node, site, f, func(*engine.Step, []Pair[K, V]) map[K]W { return t.rows }))
}
