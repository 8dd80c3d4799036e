package main

import (
	"context"
	"strings"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/bench/internal/keyspace"
	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/stream"
)

// A largeQuery builds a pipeline with large state. Once the job has ended, the function that it
// returns gives the digest.
type largeQuery func(keys stream.Stream[string]) (digest func() uint64)

// largeCounts keeps a running count of each key.
func largeCounts(keys stream.Stream[string]) func() uint64 {
	totals := map[string]int{}
	keys.MapToPair(one).
		RunningReduceByKey("totals", stream.Sum).
		ForEachBatch(each(func(key string, total int) {
			if keyspace.Sampled(key) {
				totals[strings.Clone(key)] = total // The key may keep its whole block alive.
			}
		}))
	return func() uint64 {
		var answer contest.Result
		for key, total := range totals {
			answer.Add(key, total)
		}
		return answer.Digest
	}
}

// largeDedupe drops the ids that it has seen in the past week.
func largeDedupe(ids stream.Stream[string]) func() uint64 {
	var answer contest.Result
	ids.Dedupe("seen", func(id string) string { return id }, 7*24*time.Hour).
		ForEachBatch(func(_ context.Context, batch stream.Batch[string]) error {
			for _, id := range batch.Records {
				answer.Add(keyspace.Tail(id), 1)
			}
			return nil
		})
	return func() uint64 { return answer.Digest }
}

// onGenerated runs a query on generated records. It goes on from the job's checkpoint, if there is
// one, so a process should make only one pass.
func onGenerated(query largeQuery) contest.Pass {
	return func(args contest.Args) (result contest.Result, err error) {
		source := generated{space: keyspace.Space{Draw: keyspace.Draw(args.Draw), Keys: args.Keys}, records: args.Records, start: time.Now()}
		if err := source.space.Check(); err != nil {
			return result, err
		}
		if args.Steady {
			source.rate = args.Rate
		}
		store, err := storeurl.Open(args.Checkpoint)
		if err != nil {
			return result, err
		}
		job := stream.NewJob(args.Job, stream.Config{Checkpoint: store, Budget: args.Budget})
		digest := query(job.Read("keys", source))
		watch := batchWatch{source: source, result: &result}
		job.Subscribe(watch.observe)
		err = timeJob(&result, job)
		result.Digest, result.Note = digest(), watch.note()
		return result, err
	}
}
