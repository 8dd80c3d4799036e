// Package redissink writes streams to Redis, each batch exactly once: as fields
// of hashes, as counters, or as leaderboards.
//
// A batch is one script, so readers see all of it or none, and the server does
// nothing else meanwhile. Reduce a stream before writing it. In a sharded job,
// [Hashes] and [Counters] run a script for each shard's part of a batch, and call
// their functions from several shards at once.
//
// Every key that a sink writes starts with its prefix, so records cannot name
// any other. The sink's own keys start with "weir:", which a prefix must not
// lead to. On a cluster the prefix needs a hash tag, as in "{hot}:", which keeps
// the output on one node with its ledger.
//
// The client stays the caller's to close, and must not read from replicas.
// redisstore.NewClient makes one from a URL.
package redissink

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/connector/redischeck"
	"github.com/weirstream/weir/stream"
)

// reserved is the prefix of the keys of checkpoints, ledgers and lists of boards.
const reserved = "weir:"

type sink[T any] struct {
	destination
	plan func(context.Context, []T) (plan, error)
}

func (s sink[T]) Write(ctx context.Context, batch stream.Batch[T]) error {
	return s.write(ctx, batch.Ledger, func() (plan, error) { return s.plan(ctx, batch.Records) })
}

// A splitSink changes only the keys that its records name, so each shard can write its own part
// of a batch.
type splitSink[T any] struct {
	sink[T]
	adds bool
}

func (splitSink[T]) Splits() bool { return true }

func (s splitSink[T]) Adds() bool { return s.adds }

// A destination is the part of a sink that does not depend on the type of the records.
type destination struct {
	client redis.UniversalClient
	prefix string
}

// ownKey returns the name of one of the sink's own keys. It repeats the output's hash tag, so that
// both are in the same cluster slot.
func ownKey(kind, prefix string) string { return reserved + kind + ":" + prefix }

func (s destination) ledgerKey(key string) string { return ownKey("ledger", s.prefix) + ":" + key }

func (s destination) Ledger(ctx context.Context, key string) ([]byte, error) {
	if err := s.checkPrefix(); err != nil {
		return nil, s.named(stream.Permanent(err))
	}
	if err := redischeck.Servers(ctx, s.client); err != nil {
		return nil, s.named(err)
	}
	ledger, err := s.client.Get(ctx, s.ledgerKey(key)).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return ledger, s.named(redischeck.Explain(err))
}

func (s destination) SwapLedger(ctx context.Context, swap stream.LedgerSwap) error {
	return s.named(plan(nil).commit(ctx, s.client, s.ledgerKey(swap.Key), swap))
}

func (s destination) write(ctx context.Context, swap stream.LedgerSwap, makePlan func() (plan, error)) error {
	if swap.Key == "" {
		return s.named(stream.Permanent(errors.New("the batch has no ledger; pass the sink itself to Stream.Write, or have its wrapper embed stream.TransactionalSink")))
	}
	p, err := makePlan()
	if err == nil {
		err = p.commit(ctx, s.client, s.ledgerKey(swap.Key), swap)
	}
	return s.named(err)
}

var hashTag = regexp.MustCompile(`^[^{]*\{[^}]+\}`)

func (s destination) checkPrefix() error {
	if strings.HasPrefix(s.prefix, reserved) || strings.HasPrefix(reserved, s.prefix) {
		return fmt.Errorf("records could name the job's own keys, which start with %q; choose another prefix, such as \"hot:\"", reserved)
	}
	if _, cluster := s.client.(*redis.ClusterClient); cluster && !hashTag.MatchString(s.prefix) {
		return errors.New("a cluster must keep the output in one slot with its ledger; put a hash tag in the name, as in \"{hot}:\"")
	}
	return nil
}

func (s destination) named(err error) error {
	if err != nil {
		return fmt.Errorf("redissink %q: %w", s.prefix, err)
	}
	return nil
}
