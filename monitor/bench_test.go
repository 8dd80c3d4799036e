package monitor_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// BenchmarkPipeline counts words in a usual job, and in one that makes the most
// work for a monitor. An operation is a block of 1,000.
func BenchmarkPipeline(b *testing.B) {
	for _, monitored := range []bool{false, true} {
		b.Run(fmt.Sprint("usual/monitored=", monitored), func(b *testing.B) { countWords(b, 8, time.Second, monitored) })
		b.Run(fmt.Sprint("extreme/monitored=", monitored), func(b *testing.B) { countWords(b, 1000, 10*time.Millisecond, monitored) })
	}
}

func countWords(b *testing.B, partitions int, interval time.Duration, monitored bool) {
	job := stream.NewJob("bench", stream.Config{Interval: interval, Checkpoint: state.Memory(), Logger: slog.New(slog.DiscardHandler)})
	job.Read("words", &flood{blocks: b.N, partitions: partitions}).
		MapToPair(func(word string) (string, int) { return word, 1 }).
		RunningReduceByKey("counts", stream.Sum).Publish("counts")
	if monitored {
		go poll(b.Context(), monitor.New(job))
	}
	b.ResetTimer()
	require.NoError(b, job.Run(b.Context()))
}

// poll does what an open page does, and scrapes as often.
func poll(ctx context.Context, m http.Handler) {
	for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
		for _, target := range []string{"/status.json", "/published.json?name=counts", "/metrics"} {
			get(m, target)
		}
	}
}

// A flood is a topic that gives its blocks as fast as they are taken.
type flood struct {
	topic
	blocks, partitions int
}

func (f *flood) Read(_ context.Context, feed *stream.Feed[string]) error {
	words := make([]string, 1000)
	for i := range words {
		words[i] = fmt.Sprint("word", i)
	}
	for i := range f.blocks {
		block := blockOf(fmt.Sprint("words/", i%f.partitions), int64(i/f.partitions), words...)
		if err := feed.EmitBlock(block); err != nil {
			return err
		}
	}
	return nil
}
