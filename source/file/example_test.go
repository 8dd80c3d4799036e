package file_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

func printLines(_ context.Context, batch stream.Batch[string]) error {
	for _, line := range batch.Records {
		fmt.Printf("%q\n", line)
	}
	return nil
}

// Each run prints only the lines that earlier runs have not.
func ExampleRead() {
	job := stream.NewJob("news", stream.Config{Interval: time.Second, Checkpoint: state.Dir("checkpoint")})
	job.Read("articles", file.Read("articles/*.txt")).ForEachBatch(printLines)
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// The log is followed through its rotations, into app.log.1.gz if need be.
func ExampleFollow() {
	job := stream.NewJob("tail", stream.Config{Interval: time.Second, Checkpoint: state.Dir("checkpoint")})
	job.Read("log", file.Follow("app.log")).ForEachBatch(printLines)
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExampleSource_WithEncoding() {
	gbk := strings.NewReader("\xc8\xc8\xcb\xd1\r\n\r\ngo")

	job := stream.NewJob("terms", stream.Config{Interval: time.Second})
	job.Read("terms", file.Reader(gbk).WithEncoding("gbk")).ForEachBatch(printLines)
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// "热搜"
	// ""
	// "go"
}
