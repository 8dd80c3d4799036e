package kafka_test

import (
	"context"
	"log"
	"time"

	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A decode function of your own picks what the job needs from each record.
func ExampleRead() {
	type click struct {
		User, Page string
		At         time.Time
	}
	clicks := kafka.Read(
		kafka.Config{Brokers: []string{"localhost:9092"}, Topics: []string{"clicks"}},
		func(r kafka.Record) click { return click{string(r.Key), kafka.Value(r), r.Time} },
	)

	job := stream.NewJob("clicks", stream.Config{Interval: time.Second, Checkpoint: state.Dir("checkpoint")})
	job.Read("clicks", clicks).Print(10)
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
