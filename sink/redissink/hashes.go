package redissink

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/stream"
)

// Hashes sets fields of the hash prefix+key for each record, as HSET does. Other
// fields stay. Of two records that set one field, the later wins, or either
// if they are on different shards.
func Hashes[T any](client redis.UniversalClient, prefix string, set func(T) (key string, fields map[string]string)) stream.TransactionalSink[T] {
	return splitSink[T]{sink: sink[T]{destination{client, prefix}, func(_ context.Context, records []T) (plan, error) {
		p := plan{}
		for _, record := range records {
			key, fields := set(record)
			for field, value := range fields {
				p.add("HSET", prefix+key, field, value)
			}
		}
		return p, nil
	}}}
}

// Counters adds to a field of the hash prefix+key for each record, as HINCRBY
// does. Others may add to the same counters. One that is not an integer, or that
// would overflow, ends the run with none of the batch written, or none of that
// shard's part.
func Counters[T any](client redis.UniversalClient, prefix string, add func(T) (key, field string, by int)) stream.TransactionalSink[T] {
	return splitSink[T]{adds: true, sink: sink[T]{destination{client, prefix}, func(ctx context.Context, records []T) (plan, error) {
		if err := stream.CheckAdding(ctx); err != nil && len(records) > 0 {
			return nil, err
		}
		sums := tally{}
		for _, record := range records {
			key, field, by := add(record)
			if err := sums.add(counter{prefix + key, field}, int64(by)); err != nil {
				return nil, err
			}
		}
		return sums.plan(), nil
	}}}
}

type counter struct{ key, field string }

// A tally sums a batch's additions to each counter, so that the script has only one to check for
// overflow.
type tally map[counter]int64

func (t tally) add(c counter, by int64) error {
	sum := t[c] + by
	if (sum < t[c]) != (by < 0) {
		return stream.Permanent(fmt.Errorf("what the batch adds to field %q of %q would overflow 64 bits; count in larger units", c.field, c.key))
	}
	t[c] = sum
	return nil
}

func (t tally) plan() plan {
	p := plan{}
	for c, sum := range t {
		p.add("HINCRBY", c.key, c.field, sum)
	}
	return p
}
