package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGoContestantsAreHeldToTheNaiveAnswer(t *testing.T) {
	s, err := newSuite(t.Context(), []string{
		"-workloads", "zipf|chinese|cores|hot|sessions|join|socket", "-contestants", "weir|go-loop|floor",
		"-scale", "0.0005", "-runs", "1", "-out", t.TempDir(), "-cache", t.TempDir(),
	})
	require.NoError(t, err)

	require.NoError(t, s.run(t.Context()))
	chart, err := os.ReadFile(filepath.Join(s.out, "results.svg"))
	require.NoError(t, err)
	assert.Contains(t, string(chart), "go-loop-tuned")

	misjudged := s.choose(zipfWords)
	misjudged.input = func(ctx context.Context, s *suite, share float64) (input, error) {
		in, err := zipfWords.input(ctx, s, share)
		in.answer.Add("a word that is not there", 1)
		return in, err
	}
	got := s.tabulate(t.Context(), misjudged)
	require.Len(t, got.Entries, 4)
	for _, e := range got.Entries {
		assert.Contains(t, e.Error, "wrong answer")
	}
	assert.Equal(t, "not measured", got.Verdicts[0].Status)
	assert.ErrorContains(t, report{Tables: []table{got}}.failures(), "weir failed at words-zipf")
}
