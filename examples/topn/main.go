// Topn is a hot-search board: by default the top 3 terms of the last 10
// seconds, every 5 seconds.
//
//	nc -lk 9999 &
//	go run ./examples/topn
package main

import (
	"github.com/weirstream/weir/examples/internal/cli"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

func main() {
	app := cli.Parse("topn", 3)

	hottest := app.Lines().
		FlatMapAppend(text.AppendWords).
		MapToPair(func(term string) (string, int) { return term, 1 }).
		ReduceByKeyAndWindow("hot", stream.Sum, app.Window).
		TopN(app.Top, stream.ByValue)

	app.Show(hottest)
	app.Run()
}
