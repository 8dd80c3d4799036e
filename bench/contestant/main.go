// Contestant holds Weir's program for each workload of bench/suite, written as a user would write
// it. It also holds the baselines, called floors, that two of them are compared with.
package main

import (
	"context"
	"crypto/rand"
	"log"
	"os"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/stream"
)

func main() {
	if orders := os.Getenv(memberVariable); orders != "" {
		if err := beMember(orders); err != nil {
			log.Fatal(err)
		}
		return
	}
	contest.Main(map[string]contest.Pass{
		"words":         words,
		"hot":           hot,
		"join":          join,
		"hot-items":     onBids(hotItems),
		"sessions":      onBids(sessions),
		"counts":        counts,
		"counts-across": countsAcross,
		"large-counts":  onGenerated(largeCounts),
		"large-dedupe":  onGenerated(largeDedupe),
		"orders":        orders,
		"latency":       latency,
		"drain":         drain,
		"drain-floor":   drainFloor,
		"socket":        readSocket,
		"socket-floor":  socketFloor,
	})
}

// row is a line of an answer.
type row = stream.Pair[string, int]

// each returns a sink's function that passes every row to f.
func each(f func(key string, n int)) func(context.Context, stream.Batch[row]) error {
	return func(_ context.Context, batch stream.Batch[row]) error {
		for _, row := range batch.Records {
			f(row.Key, row.Value)
		}
		return nil
	}
}

// timeJob adds a whole run to result, its start and its last commit included.
func timeJob(result *contest.Result, job *stream.Job) error {
	return result.Time(func() error { return job.Run(context.Background()) })
}

// freshName returns a job name that no checkpoint has yet.
func freshName() string { return "bench-" + rand.Text() }

// withRedis calls use with config, after giving it a checkpoint at url if there is one.
func withRedis(url string, config stream.Config, use func(stream.Config) error) error {
	if url != "" {
		client, err := redisstore.NewClient(url)
		if err != nil {
			return err
		}
		defer client.Close()
		config.Checkpoint = redisstore.New(client)
	}
	return use(config)
}
