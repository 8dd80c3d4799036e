// Demo shows the hot-search board for ten seconds. It sends made-up queries to
// itself over a loopback socket, and checkpoints to a temporary folder.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/signal"
	"time"

	"github.com/weirstream/weir/examples/internal/board"
	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
	"github.com/weirstream/weir/window"
)

var address = flag.String("http", "", "serve the dashboard at `ADDR`, and run until interrupted")

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if *address == "" {
		time.AfterFunc(10*time.Second, stop)
	}

	folder, err := os.MkdirTemp("", "weir-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	go search(ctx, conn)

	fmt.Println("The top 3 searches of the last 4 seconds, every 2 seconds:")
	job := stream.NewJob("demo", stream.Config{Checkpoint: state.Dir(folder)})
	hottest := job.Read("queries", socket.Serve(listener)).
		FlatMapAppend(text.AppendWords).
		MapToPair(func(term string) (string, int) { return term, 1 }).
		ReduceByKeyAndWindow("hot", stream.Sum, window.Sliding(4*time.Second, 2*time.Second)).
		TopN(3, stream.ByValue)
	hottest.ForEachBatch(board.Table(os.Stdout, 3))
	hottest.Publish("board")
	if *address != "" {
		server, err := monitor.Listen(job, *address)
		if err != nil {
			return err
		}
		defer server.Close()
		fmt.Fprintln(os.Stderr, "The dashboard is at", server.URL)
	}
	return job.Run(ctx)
}

var terms = []string{"golang", "世界杯", "weather", "春节高铁票", "kafka", "火锅", "redis"}

// search sends queries whose favourite changes every three seconds.
func search(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	start := time.Now()
	for now := range time.Tick(2 * time.Millisecond) {
		favourite := int(now.Sub(start) / (3 * time.Second))
		term := terms[(favourite+int(1.5*rand.ExpFloat64()))%len(terms)]
		if _, err := fmt.Fprintln(conn, term); err != nil || ctx.Err() != nil {
			return
		}
	}
}
