package kafkasink_test

import (
	"context"
	"log"
	"strconv"
	"strings"

	"github.com/weirstream/weir/sink/kafkasink"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// Each batch's word counts go from one topic to another, exactly once.
func ExampleNew() {
	brokers := []string{"localhost:9092"}
	out := kafkasink.New(kafkasink.Config{Brokers: brokers, Topic: "counts"},
		func(count stream.Pair[string, int]) (kafkasink.Record, error) {
			return kafkasink.Record{Key: []byte(count.Key), Value: []byte(strconv.Itoa(count.Value))}, nil
		})
	defer out.Close()

	job := stream.NewJob("count", stream.Config{Checkpoint: state.Dir("checkpoint")})
	lines := job.Read("lines", kafka.Read(kafka.Config{Brokers: brokers, Topics: []string{"lines"}}, kafka.Value))
	stream.CountByValue(lines.FlatMap(strings.Fields)).Write("counts", out)
	if err := job.Run(context.Background()); err != nil {
		log.Print(err)
	}
}
