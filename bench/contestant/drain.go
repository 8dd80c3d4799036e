package main

import (
	"context"
	"slices"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

// drain counts the records of a topic.
func drain(args contest.Args) (contest.Result, error) {
	return countLines(kafka.Read(topic(args), kafka.Value))
}

func countLines(source stream.Source[string]) (result contest.Result, err error) {
	job := stream.NewJob("count", stream.Config{Once: true})
	job.Read("lines", source).Count().ForEachBatch(func(_ context.Context, batch stream.Batch[int]) error {
		result.Count("lines", batch.Records[0])
		return nil
	})
	err = timeJob(&result, job)
	return result, err
}

// drainFloor makes the same fetches from a cluster of one broker, but reads only
// the headers of the batches: it verifies, decompresses and decodes nothing.
func drainFloor(args contest.Args) (result contest.Result, err error) {
	config := topic(args)
	client := kafkawire.NewClient(kafkawire.Cluster{Brokers: config.Brokers, Timeout: kafkawire.DefaultTimeout})
	defer client.Close()
	err = result.Time(func() error { return fetchAll(context.Background(), client, config.Topics, &result) })
	return result, err
}

func fetchAll(ctx context.Context, client *kafkawire.Client, topics []string, result *contest.Result) error {
	layout, err := client.Layout(ctx, topics)
	if err != nil {
		return err
	}
	bounds, err := client.Bounds(ctx, layout)
	if err != nil {
		return err
	}
	var wants []kafkawire.Want
	for partition, route := range layout {
		wants = append(wants, kafkawire.Want{Partition: partition, Route: route})
	}
	done := func(w kafkawire.Want) bool { return w.Offset >= bounds[w.Partition].End }
	for wants = slices.DeleteFunc(wants, done); len(wants) > 0; wants = slices.DeleteFunc(wants, done) {
		fetched, err := client.Fetch(ctx, wants[0].Route.Leader, wants)
		if err != nil {
			return err
		}
		for i, want := range wants {
			decoder := kafkawire.Decoder{Partition: want.Partition}
			spans, err := decoder.Split(fetched[want.Partition], want.Offset, bounds[want.Partition].End)
			if err != nil {
				return err
			}
			for _, span := range spans {
				wants[i].Offset = span.Until
				result.Count("lines", int(span.Records))
			}
		}
	}
	return nil
}
