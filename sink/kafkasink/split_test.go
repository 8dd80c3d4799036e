package kafkasink

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/stream"
)

func TestShardsWriteSideBySide(t *testing.T) {
	f := newFixture(t)
	f.config.LedgerTopic = f.ledgerTopic()
	var reused []byte
	s := f.open(func(value string) (Record, error) {
		reused = append(reused[:0], value...)
		return Record{Value: reused}, nil
	})
	require.True(t, s.Splits())
	require.NoError(t, s.stateOf(f.key).lock.Acquire(t.Context(), 1)) // as a shard does that is stuck

	var shards errgroup.Group
	for part := range partitions {
		swap := stream.LedgerSwap{Key: fmt.Sprint(f.key, part), New: []byte("first")}
		shards.Go(func() error {
			return f.settle(func(ctx context.Context) error {
				if _, err := s.Ledger(ctx, swap.Key); err != nil {
					return err
				}
				return s.Write(ctx, stream.Batch[string]{Part: part, Ledger: swap, Records: []string{fmt.Sprint(part)}})
			})
		})
	}
	require.NoError(t, shards.Wait())

	got := map[int32]string{}
	for _, r := range f.records() {
		got[r.Partition] += string(r.Value)
	}
	assert.Equal(t, map[int32]string{0: "0", 1: "1", 2: "2"}, got, "each shard starts at another partition")
}
