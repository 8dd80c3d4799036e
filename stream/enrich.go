package stream

import (
	"cmp"
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/batch"
)

// LookupLimits bounds the load that a Lookup puts on a service.
type LookupLimits struct {
	// Keys is the most keys in one call: 100 by default.
	Keys int
	// InFlight is the most calls at once: 8 by default.
	InFlight int
	// Timeout ends the context of each call: after 10 seconds by default.
	Timeout time.Duration
	// Attempts is how many tries a call gets before the job stops. By default
	// there is no limit, and the job waits for the service.
	Attempts int
}

// Lookup enriches each pair from a slow service, and keeps the pairs in order.
//
// Fetch is asked once a batch for each distinct key, and leaves out of its
// result the keys that the service does not know. An error is retried with
// backoff, unless it is [Permanent]. A batch that is repeated after a crash asks
// again, and so may get different answers.
func (s Keyed[K, V]) Lookup[W, R any](fetch func(ctx context.Context, keys []K) (map[K]W, error), limits LookupLimits, f func(value V, found W, ok bool) R) Keyed[K, R] {
	site := flow.NewSite("Lookup")
	return keyedOf(batch.Lookup(s.pairs(), site, fetch, limits.checked(s.out.Node.Graph, site), f))
}

// checked reports limits that are negative, and fills in the defaults.
func (l LookupLimits) checked(g *flow.Graph, site *worker.Site) batch.Limits {
	if min(l.Keys, l.InFlight, l.Attempts) < 0 || l.Timeout < 0 {
		g.Refusef(site, "one of the limits %+v is negative; leave it zero for the default", l)
	}
	return batch.Limits{Keys: cmp.Or(l.Keys, 100), InFlight: cmp.Or(l.InFlight, 8), Timeout: cmp.Or(l.Timeout, 10*time.Second), Attempts: l.Attempts}
}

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
	if g := s.out.Node.Graph; g != t.graph {
		g.Refusef(site, "the table belongs to another job; make one with this job's Table")
	}
	return keyedOf(batch.Enrich(s.pairs(), site, f, func(*engine.Step, []flow.Pair[K, V]) map[K]W { return t.rows }))
}
