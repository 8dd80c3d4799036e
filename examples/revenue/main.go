// Revenue sums each shop's sales for every minute of event time, so its results
// are the same whether the sales are read live, late or again.
//
//	echo '{"shop":"s1","cents":250,"at":"2026-03-08T17:30:05+08:00"}' |
//		go run ./examples/revenue -source -
package main

import (
	"encoding/json/v2"
	"errors"
	"strings"
	"time"

	"github.com/weirstream/weir/examples/internal/cli"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

var waiting = cli.WaitingFlags()

func main() {
	app := cli.ParseWithWindow("revenue", 0, window.Tumbling(time.Minute))

	app.Run(func(job *stream.Job) {
		sales, undecodable := app.Lines(job).
			Filter(func(line string) bool { return strings.TrimSpace(line) != "" }).
			TryMap(decode, cli.DeadLetter)
		timely, late := sales.EventTime("time", func(s sale) time.Time { return s.At }, *waiting)
		revenue := timely.
			MapToPair(func(s sale) (string, int) { return s.Shop, *s.Cents }).
			ReduceByKeyAndWindow("revenue", stream.Sum, app.Window)

		app.ShowWindows(revenue)
		cli.Report(undecodable)
		cli.Report(late.Map(func(s sale) string { return cli.DeadLetter(s.line, cli.ErrLate) }))
	})
}

type sale struct {
	Shop  string    `json:"shop"`
	Cents *int      `json:"cents"`
	At    time.Time `json:"at"`
	line  string
}

func decode(line string) (sale, error) {
	s := sale{line: line}
	switch err := json.Unmarshal([]byte(line), &s); {
	case err != nil:
		return s, err
	case s.Shop == "":
		return s, errors.New(`it has no "shop"`)
	case s.Cents == nil:
		return s, errors.New(`it has no "cents"`)
	case s.At.IsZero():
		return s, errors.New(`it has no time in "at"`)
	}
	return s, nil
}
