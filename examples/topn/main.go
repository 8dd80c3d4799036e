// Topn is a hot-search board: by default the top 3 terms of the last 10
// seconds, every 5 seconds.
//
//	nc -lk 9999 &
//	go run ./examples/topn
package main

import (
	"errors"
	"flag"

	"github.com/weirstream/weir/examples/internal/cli"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

var (
	eventTime = flag.Bool("event-time", false, "put terms in windows by Kafka's timestamps, not by when they are read")
	waiting   = cli.WaitingFlags()
)

func main() {
	app := cli.Parse("topn", 3)

	app.Run(func(job *stream.Job) {
		hottest := lines(app, job).
			FlatMapAppend(text.AppendWords).
			MapToPair(func(term string) (string, int) { return term, 1 }).
			ReduceByKeyAndWindow("hot", stream.Sum, app.Window).
			TopN(app.Top, stream.ByValue)

		hottest.Publish("board") // for -http
		app.Show(hottest)
	})
}

func lines(app *cli.App, job *stream.Job) stream.Stream[string] {
	if *eventTime {
		return app.LinesOnKafkaTime(job, *waiting)
	}
	if cli.Given("lateness") || cli.Given("idle") || cli.Given("follow-clock") {
		app.Exit(errors.New("-lateness, -follow-clock and -idle need -event-time"))
	}
	return app.Lines(job)
}
