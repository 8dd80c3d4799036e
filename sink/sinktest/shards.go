package sinktest

import (
	"crypto/rand"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

const shards = 3

// shardsAreExact shares one sink among a job's shards, as a process does.
func shardsAreExact(t *testing.T, d destination) {
	h := streamtest.New(stream.Config{Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))})
	defer h.Crash()
	sink := d.Open()
	name := rand.Text()
	inputs := [shards]*streamtest.Input[int]{h.Input[int](), h.Input[int](), h.Input[int]()}
	h.Shard(shards)
	h.Deploy(func(job *stream.Job) {
		job.Read("a", inputs[0]).Union(job.Read("b", inputs[1]), job.Read("c", inputs[2])).Write(name, sink)
	})
	sum := 0
	for _, tick := range []func() error{h.Tick, h.CrashBeforeCommit, h.Tick} {
		for _, in := range inputs {
			in.Add(sum + 1)
			sum += sum + 1 // Each record is a different bit of the sum.
		}
		require.NoError(t, tick())
	}
	require.NoError(t, h.Stop())
	require.Equal(t, sum, d.Sum(), "the sum of the output")
}
