package batch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/retry"
)

// Enrich joins each batch, in order, with the map that find returns for it.
func Enrich[K comparable, V, W, R any](in flow.Of[flow.Pair[K, V]], site *worker.Site, f func(V, W, bool) R, find func(*engine.Step, []flow.Pair[K, V]) map[K]W) flow.Of[flow.Pair[K, R]] {
	take, times, result := flow.Collect(in, site), in.Node.CollectTimes(site), flow.StageOutput[flow.Pair[K, R]](in.Node, site)
	result.Node.Timed = in.Node.Timed
	result.Node.Finish(func(step *engine.Step) {
		pairs := take(step)
		found := find(step, pairs)
		flow.MapAll(step, result, pairs, erased.As[int64](times.Take(step)), func(pair flow.Pair[K, V]) flow.Pair[K, R] {
			row, ok := found[pair.Key]
			return flow.Pair[K, R]{pair.Key, f(pair.Value, row, ok)}
		})
	})
	return result
}

// Limits has the fields of stream.LookupLimits, with no defaults left to fill in.
type Limits struct {
	Keys, InFlight int
	Timeout        time.Duration
	Attempts       int
}

// Lookup is Enrich with the rows that a service gives for the batch's keys.
func Lookup[K comparable, V, W, R any](in flow.Of[flow.Pair[K, V]], site *worker.Site, fetch func(context.Context, []K) (map[K]W, error), limits Limits, f func(V, W, bool) R) flow.Of[flow.Pair[K, R]] {
	return Enrich(in, site, f, func(step *engine.Step, pairs []flow.Pair[K, V]) map[K]W {
		var mu sync.Mutex
		keys := distinctKeys(pairs)
		all := make(map[K]W, len(keys))
		step.Fail(limits.fetchAll(step, len(keys), func(ctx context.Context, from, until int) error {
			found, err := fetch(ctx, slices.Clone(keys[from:until]))
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				maps.Copy(all, found)
			}
			return err
		}))
		return all
	})
}

func distinctKeys[K comparable, V any](pairs []flow.Pair[K, V]) (keys []K) {
	seen := newKeySet[K]()
	for chunk := range slices.Chunk(pairs, flow.ChunkSize) {
		for i, id := range seen.Index.Insert(table.KeysOf(chunk)) {
			if id < 0 {
				keys = append(keys, chunk[i].Key)
			}
		}
	}
	return keys
}

// fetchAll calls fetch for ranges that cover so many keys.
func (l Limits) fetchAll(step *engine.Step, keys int, fetch func(ctx context.Context, from, until int) error) error {
	calls, ctx := errgroup.WithContext(step.Context)
	calls.SetLimit(l.InFlight)
	for from := 0; from < keys; {
		start, until := from, from+min(l.Keys, keys-from)
		calls.Go(func() error {
			return l.call(ctx, step, func(ctx context.Context) error { return fetch(ctx, start, until) })
		})
		from = until
	}
	return calls.Wait()
}

func (l Limits) call(ctx context.Context, step *engine.Step, fetch func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	attempts := 0
	return step.Retry(ctx, "a lookup", func() error {
		ctx, cancel := context.WithTimeout(ctx, l.Timeout)
		defer cancel()
		attempts++
		err := fetch(ctx)
		if err != nil && attempts == l.Attempts {
			return retry.Permanent(fmt.Errorf("gave up after %d attempts: %w", attempts, err))
		}
		return err
	})
}

// Reload calls load for a run's first batch, and then for the first batch that is a
// period or more later. The batch waits for it.
func Reload(g *flow.Graph, site *worker.Site, period time.Duration, load func(context.Context) error) {
	if period <= 0 {
		g.Refusef(site, "the period %v is not positive; try time.Minute", period)
	}
	var loadedAt time.Time
	g.AddStage(site, func(step *engine.Step) {
		if now := time.Unix(0, step.Tick); loadedAt.IsZero() || now.Sub(loadedAt) >= period {
			loadedAt = now
			step.Fail(step.Retry(step.Context, "loading a table", func() error { return load(step.Context) }))
		}
	})
}
