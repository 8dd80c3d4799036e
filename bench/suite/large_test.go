package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/bench/internal/keyspace"
	"github.com/weirstream/weir/state"
)

func tinyLargeSuite(t *testing.T, args ...string) *suite {
	s, err := newSuite(t.Context(), append([]string{"-large", "-scale", "0.0005", "-out", t.TempDir(), "-cache", t.TempDir()}, args...))
	require.NoError(t, err)
	return s
}

func TestLargeWorkloadsGetTheirAnswersAndLeaveNoFiles(t *testing.T) {
	s := tinyLargeSuite(t, "-contestants", "weir")
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)

	require.NoError(t, s.run(t.Context()))

	assert.Contains(t, contents(filepath.Join(s.out, "results.json")), "first_commit_seconds")
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestACheckpointInAGivenStoreIsEmptied(t *testing.T) {
	folder := t.TempDir()
	s := tinyLargeSuite(t, "-workloads", "zipf", "-contestants", "weir", "-checkpoint", folder)

	require.NoError(t, s.run(t.Context()))

	store := state.Dir(folder)
	jobs, err := store.Jobs(t.Context())
	require.NoError(t, err)
	require.Len(t, jobs, 1)
	blobs, err := store.List(t.Context(), jobs[0])
	require.NoError(t, err)
	assert.Empty(t, blobs)
}

func TestLargeAnswersCatchLostState(t *testing.T) {
	const from, until = 50_000, 100_000
	for _, l := range []largeInput{uniformKeys, zipfKeys, repeatedIDs} {
		space := keyspace.Space{Draw: l.draw, Keys: until}
		answer := l.answer(space, from, until)
		assert.NoError(t, checkWhole(plainPass(space, 0, from, until), answer), l.draw)
		assert.ErrorContains(t, checkWhole(plainPass(space, from/10, from, until), answer), "wrong answer", l.draw)
	}
}

// plainPass answers for a range of records from a map, which lacks the records before kept.
func plainPass(space keyspace.Space, kept, from, until int) contest.Result {
	pass := contest.Result{Seconds: 1, Records: until - from}
	totals, emitted := map[string]int{}, map[string]int{}
	for i := kept; i < until; i++ {
		key := string(space.AppendKey(nil, space.Number(i)))
		totals[key]++
		switch {
		case i < from:
		case space.Draw == keyspace.IDs && totals[key] == 1:
			pass.Add(keyspace.Tail(key), 1)
		case space.Draw != keyspace.IDs && keyspace.Sampled(key):
			pass.Add(key, totals[key]-emitted[key])
			emitted[key] = totals[key]
		}
	}
	return pass
}

func TestACeilingIsMetOnlyFromBelowAndWhileKeepingUp(t *testing.T) {
	for status, e := range map[string]entry{
		"met":                     {P50: 10, P99: 29},
		"missed":                  {P50: 10, P99: 31},
		"missed: it falls behind": {P50: 10, P99: 29, FallsBehind: true},
		"not measured":            {Error: "wrong answer"},
	} {
		e.Contestant = weir.name
		assert.Equal(t, status, steady(weir, 3).judge([]entry{e}).Status)
	}
}
