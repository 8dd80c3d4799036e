package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/bench/internal/nexmark"
)

// edgeBids has what generated bids lack: a tie, and pauses of a gap and just under.
var edgeBids = []nexmark.Bid{
	{Auction: 1, Bidder: 7, At: 100_000}, {Auction: 2, Bidder: 8, At: 100_000},
	{Auction: 2, Bidder: 8, At: 109_999}, {Auction: 1, Bidder: 7, At: 110_000},
}

func TestNexmarkQueriesKeepTiesAndSplitAtTheGap(t *testing.T) {
	var hot, split contest.Result
	for end := int64(102_000); end <= 108_000; end += 2000 {
		hot.Add(nexmark.HotItemRow(1, end, 1))
		hot.Add(nexmark.HotItemRow(2, end, 1))
		hot.Add(nexmark.HotItemRow(1, end+10_000, 1))
		hot.Add(nexmark.HotItemRow(2, end+10_000, 1))
	}
	hot.Add(nexmark.HotItemRow(2, 110_000, 2))
	hot.Add(nexmark.HotItemRow(1, 120_000, 1))
	split.Add(nexmark.SessionRow(7, 100_000, 110_000, 1))
	split.Add(nexmark.SessionRow(7, 110_000, 120_000, 1))
	split.Add(nexmark.SessionRow(8, 100_000, 119_999, 2))

	s, err := newSuite(t.Context(), []string{"-runs", "1", "-out", t.TempDir(), "-cache", t.TempDir()})
	require.NoError(t, err)
	edges := recipe{"edges", func() (func(int) string, error) { return func(i int) string { return edgeBids[i].String() }, nil }}
	for kind, c := range map[string]struct {
		query query
		want  contest.Result
	}{"hot-items": {hotItems, hot}, "sessions": {sessions, split}} {
		in, err := s.queried(c.query, edges, len(edgeBids))
		require.NoError(t, err)
		assert.Equal(t, c.want.Digest, in.answer.Digest, kind)

		given := func(context.Context, *suite, float64) (input, error) { return in, nil }
		got := s.tabulate(t.Context(), workload{name: kind, kind: kind, input: given, contestants: []contestant{weir}})
		assert.Empty(t, got.Entries[0].Error, kind)
	}
}
