package socket_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"time"

	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/stream"
)

func printLines(_ context.Context, batch stream.Batch[string]) error {
	for _, line := range batch.Records {
		fmt.Println(line)
	}
	return nil
}

// Print what is typed into `nc -lk 9999`, until Ctrl-C.
func ExampleDial() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	job := stream.NewJob("echo", stream.Config{Interval: time.Second})
	job.Read("typed", socket.Dial("localhost:9999")).ForEachBatch(printLines)
	if err := job.Run(ctx); err != nil {
		log.Print(err)
	}
}

func ExampleServe() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprint(client, "hello\r\nworld")
	client.Close()

	job := stream.NewJob("echo", stream.Config{Interval: time.Second, Once: true})
	job.Read("clients", socket.Serve(listener)).ForEachBatch(printLines)
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// hello
	// world
}
