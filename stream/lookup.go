package stream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/data/table"
	"github.com/weirstream/weir/internal/engine"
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
	site := newSite("Lookup")
	if min(limits.Keys, limits.InFlight, limits.Attempts) < 0 || limits.Timeout < 0 {
		s.node.job.report(site, fmt.Errorf("one of the limits %+v is negative; leave it zero for the default", limits))
	}
	limits.Keys, limits.InFlight, limits.Timeout = cmp.Or(limits.Keys, 100), cmp.Or(limits.InFlight, 8), cmp.Or(limits.Timeout, 10*time.Second)
	service := service[K, W]{fetch, limits}
	return keyed(enrich(s.node, site, f, func(step *engine.Step, pairs []Pair[K, V]) map[K]W {
		found, err := service.fetchAll(step, distinctKeys(pairs))
		step.Fail(err)
		return found
	}))
}

// enrich joins each batch, in order, with the map that find returns for it.
func enrich[K comparable, V, W, R any](in *node[Pair[K, V]], site *engine.Site, f func(V, W, bool) R, find func(*engine.Step, []Pair[K, V]) map[K]W) *node[Pair[K, R]] {
	input, times, result := collect(in, site), collectTimes(in, site), newNode[Pair[K, R]](in.job, site, in.cadence)
	result.timed = in.timed
	result.finishWith(site, func(step *engine.Step) {
		pairs, at := input.take(step), times.take(step)
		found := find(step, pairs)
		result.eachChunk(step, len(pairs), at, func(from, until int, out *output[Pair[K, R]]) {
			results := out.resize(until - from)
			for i, pair := range pairs[from:until] {
				w, ok := found[pair.Key]
				results[i] = Pair[K, R]{pair.Key, f(pair.Value, w, ok)}
			}
		})
	})
	return result
}

func distinctKeys[K comparable, V any](pairs []Pair[K, V]) (keys []K) {
	seen := newKeySet[K]()
	for chunk := range slices.Chunk(pairs, chunkSize) {
		for i, id := range seen.Insert(table.KeysOf(chunk)) {
			if id < 0 {
				keys = append(keys, chunk[i].Key)
			}
		}
	}
	return keys
}

type service[K comparable, W any] struct {
	fetch func(context.Context, []K) (map[K]W, error)
	LookupLimits
}

func (s service[K, W]) fetchAll(step *engine.Step, keys []K) (map[K]W, error) {
	var mu sync.Mutex
	all := make(map[K]W, len(keys))
	calls, ctx := errgroup.WithContext(step.Context)
	calls.SetLimit(s.InFlight)
	for some := range slices.Chunk(keys, s.Keys) {
		calls.Go(func() error {
			found, err := s.call(ctx, step, some)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(all, found)
			return err
		})
	}
	return all, calls.Wait()
}

func (s service[K, W]) call(ctx context.Context, step *engine.Step, keys []K) (found map[K]W, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	attempts := 0
	err = step.Retry(ctx, "a lookup", func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, s.Timeout)
		defer cancel()
		found, err = s.fetch(ctx, slices.Clone(keys))
		if attempts++; err != nil && attempts == s.Attempts {
			return Permanent(fmt.Errorf("gave up after %d attempts: %w", attempts, err))
		}
		return err
	})
	return found, err
}
