// Package redisstore keeps checkpoints in Redis.
//
// A job has two keys, which share a hash tag so that a cluster keeps them
// together: weir:{JOB}:head is a string, and weir:{JOB}:blobs a hash whose
// values stay under 1 MiB, so no command holds the server up for long.
//
// A commit is as durable as the server makes it. Without appendonly, a restart
// of Redis goes back to its last snapshot, so a job whose sources cannot replay
// refuses such a server. [AcceptLoss] overrides that.
package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/connector/redischeck"
	"github.com/weirstream/weir/state"
)

// New returns a store on a client, which stays the caller's to close. It must
// not read from replicas.
func New(client redis.UniversalClient) state.Store { return store{client} }

type store struct{ client redis.UniversalClient }

func key(job, part string) string { return "weir:{" + url.QueryEscape(job) + "}:" + part }

// Check refuses a server that cannot be reached, or that may evict the keys.
func (s store) Check(ctx context.Context) error { return named(redischeck.Servers(ctx, s.client)) }

func (s store) Put(ctx context.Context, job, name string, data []byte) error {
	return wrap(s.client.HSet(ctx, key(job, "blobs"), name, data).Err())
}

func (s store) Get(ctx context.Context, job, name string) ([]byte, error) {
	if name == state.SelfBlob {
		return nil, state.Self(s)
	}
	data, err := s.client.HGet(ctx, key(job, "blobs"), name).Bytes()
	return data, wrap(err)
}

func (s store) List(ctx context.Context, job string) ([]string, error) {
	names, err := s.client.HKeys(ctx, key(job, "blobs")).Result()
	return names, wrap(err)
}

func (s store) Head(ctx context.Context, job string) ([]byte, error) {
	data, err := s.client.Get(ctx, key(job, "head")).Bytes()
	return data, wrap(err)
}

// Jobs scans every key of the server, or of each master in a cluster.
func (s store) Jobs(ctx context.Context) ([]string, error) {
	var mu sync.Mutex
	jobs := map[string]bool{} // A scan may give a key twice.
	err := redischeck.EachMaster(ctx, s.client, func(ctx context.Context, server redis.Cmdable, _ string) error {
		keys := server.Scan(ctx, 0, "weir:{*}:head", 10_000).Iterator()
		for found := range keys.Vals(ctx) {
			job, _ := url.QueryUnescape(strings.TrimSuffix(strings.TrimPrefix(found, "weir:{"), "}:head"))
			if key(job, "head") == found {
				mu.Lock()
				jobs[job] = true
				mu.Unlock()
			}
		}
		return keys.Err()
	})
	return slices.Collect(maps.Keys(jobs)), wrap(err)
}

// swapScript takes the old head, the new head, the number of needed blobs, their names, and the
// names of the blobs to delete. Redis does not roll a script back, so this one checks before it
// writes.
//
// Its first HDEL deletes nothing. A server that is out of memory lets a script finish if its first
// write needs none. A swap should finish even then, since it renews the lease and frees blobs.
var swapScript = redis.NewScript(`
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 'conflict' end
local needs = 3 + tonumber(ARGV[3])
for i = 4, needs do
	if redis.call('HEXISTS', KEYS[2], ARGV[i]) == 0 then return 'missing' end
end
redis.call('HDEL', KEYS[2], '')
redis.call('SET', KEYS[1], ARGV[2])
for i = needs + 1, #ARGV do redis.call('HDEL', KEYS[2], ARGV[i]) end
return 'swapped'`)

var outcomes = map[string]error{"conflict": state.ErrConflict, "missing": state.ErrNotFound}

// Swap may report a conflict with its own write, when the client repeats a
// script whose reply was lost. The caller reads the head to tell.
func (s store) Swap(ctx context.Context, job string, swap state.Swap) error {
	args := []any{swap.Old, swap.New, len(swap.Needs)}
	for _, name := range slices.Concat(swap.Needs, swap.Frees) {
		args = append(args, name)
	}
	outcome, err := swapScript.Run(ctx, s.client, []string{key(job, "head"), key(job, "blobs")}, args...).Text()
	return wrap(cmp.Or(err, outcomes[outcome]))
}

func wrap(err error) error {
	if errors.Is(err, redis.Nil) {
		err = state.ErrNotFound
	}
	return named(redischeck.Explain(err))
}

func named(err error) error {
	if err != nil {
		return fmt.Errorf("redisstore: %w", err)
	}
	return nil
}
