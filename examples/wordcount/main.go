// Wordcount counts words: in each batch, since the job began, or over a sliding
// window.
//
//	nc -lk 9999 &
//	go run ./examples/wordcount -mode total
package main

import (
	"flag"
	"fmt"

	"github.com/weirstream/weir/examples/internal/cli"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

func main() {
	mode := flag.String("mode", "batch", "what to count over: batch, total or window")
	app := cli.Parse("wordcount", 0)

	app.Run(func(job *stream.Job) {
		words := app.Lines(job).
			FlatMapAppend(text.AppendWords).
			MapToPair(func(word string) (string, int) { return word, 1 })

		var counts stream.Keyed[string, int]
		switch *mode {
		case "batch":
			counts = words.ReduceByKey(stream.Sum)
		case "total":
			counts = words.ReduceByKey(stream.Sum).UpdateStateByKey("totals", addUp).Keyed
		case "window":
			counts = words.ReduceByKeyAndWindow("recent", stream.Sum, app.Window)
		default:
			app.Exit(fmt.Errorf("-mode %q is not batch, total or window", *mode))
		}

		if app.Top > 0 {
			counts = counts.TopN(app.Top, stream.ByValue)
		}
		app.Show(counts)
	})
}

func addUp(counts []int, total int, _ bool) (int, bool) {
	for _, n := range counts {
		total += n
	}
	return total, true
}
