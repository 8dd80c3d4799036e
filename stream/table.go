package stream

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
)

// A Table is reference data that a job loads whole, and again every period.
type Table[K comparable, W any] struct {
	graph *flow.Graph
	rows  map[K]W
}

// Table returns a table for [Keyed.JoinTable]. Load is called for a run's first
// batch, and then for the first batch that is a period or more later. The batch
// waits for it, and an error is retried with backoff unless it is [Permanent].
// Nothing may change the map once it is returned.
//
// The table is not checkpointed, so a batch that is repeated after a crash sees
// it as it is then.
func (j *Job) Table[K comparable, W any](period time.Duration, load func(context.Context) (map[K]W, error)) *Table[K, W] {
	t := &Table[K, W]{graph: j.graph}
	batch.Reload(j.graph, flow.NewSite("Table"), period, func(ctx context.Context) (err error) {
		t.rows, err = load(ctx)
		return err
	})
	return t
}

// JoinTable enriches each pair with the table's row for its key, and keeps the
// pairs in order. A whole batch sees one version of the table.
func (s Keyed[K, V]) JoinTable[W, R any](t *Table[K, W], f func(value V, row W, ok bool) R) Keyed[K, R] {
	site := flow.NewSite("JoinTable")
	if g := s.in.Node.Graph; g != t.graph {
		g.Reportf(site, "the table belongs to another job; make one with this job's Table")
	}
	return keyedOf(batch.Enrich(s.pairs(), site, f, func(*engine.Step, []flow.Pair[K, V]) map[K]W { return t.rows }))
}
