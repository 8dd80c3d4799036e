package examples_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
)

func TestTwoProcessesGiveTheTotalsOfOne(t *testing.T) {
	t.Parallel()
	source, add := topic(t)
	early, late := prose(1, 500), prose(2, 500)
	args := []string{
		"-json", "-mode", "total", "-interval", "100ms", "-shards", "3", "-session", "6s",
		"-source", source, "-checkpoint", testserver.Redis(t), "-job", testserver.Name(),
	}
	add(early)
	first := start(t, "wordcount", args...)
	first.awaitTotals(early)

	second := start(t, "wordcount", args...)
	require.Equal(t, "2", second.awaitLog(`joined the other processes.*shards="?\[(.+)\]`), "the first keeps shard 0, and so the output")
	add(late)
	first.awaitTotals(early + late)
}
