package redissink

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/connector/redischeck"
	"github.com/weirstream/weir/stream"
)

// Leaderboard replaces the sorted set at key with each batch, so a member that
// is not in the batch vanishes, and an empty batch deletes the key. It suits a
// window, or StateSnapshots. Of two records with one member, the later wins. A
// score that is NaN ends the run.
func Leaderboard[T any](client redis.UniversalClient, key string, rank func(T) (member string, score float64)) stream.TransactionalSink[T] {
	return sink[T]{destination{client, key}, func(_ context.Context, records []T) (plan, error) {
		p := plan{key: {command: "ZADD"}}
		for _, record := range records {
			member, score := rank(record)
			if err := p.rank(key, member, score); err != nil {
				return nil, err
			}
		}
		return p, nil
	}}
}

// Leaderboards is a [Leaderboard] at prefix+group for each group in a batch. It
// deletes the board of a group that is not in the batch, so no other sink may
// have the same prefix. The set weir:boards:PREFIX lists the boards' keys.
func Leaderboards[T any](client redis.UniversalClient, prefix string, rank func(T) (group, member string, score float64)) stream.TransactionalSink[T] {
	return sink[T]{destination{client, prefix}, func(ctx context.Context, records []T) (plan, error) {
		p := plan{}
		for _, record := range records {
			group, member, score := rank(record)
			if err := p.rank(prefix+group, member, score); err != nil {
				return nil, err
			}
		}
		return p, p.replaceBoards(ctx, client, ownKey("boards", prefix))
	}}
}

func (p plan) rank(key, member string, score float64) error {
	if math.IsNaN(score) {
		return stream.Permanent(fmt.Errorf("the score of %q in %q is NaN, which Redis cannot rank; filter such records out", member, key))
	}
	p.add("ZADD", key, strconv.FormatFloat(score, 'g', -1, 64), member)
	return nil
}

// replaceBoards extends the plan so that it deletes the listed boards that it does not write, and
// updates the list. The list can be read before the script runs, because it changes only when the
// ledger does.
func (p plan) replaceBoards(ctx context.Context, client redis.Cmdable, list string) error {
	before, err := client.SMembers(ctx, list).Result()
	if err != nil {
		return redischeck.Explain(err)
	}
	after := slices.Collect(maps.Keys(p))
	for _, board := range before {
		p.add("ZADD", board)
	}
	p.add("SADD", list)
	for _, board := range after {
		p.add("SADD", list, board)
	}
	return nil
}
