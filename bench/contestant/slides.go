package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

// hot finds, at every slide, the top 10 queries of the last 60.
func hot(args contest.Args) (result contest.Result, err error) {
	p := newPlayer(args.Slides)
	p.read("queries", args.File).
		MapToPair(one).
		ReduceByKeyAndWindow("hot", stream.Sum, window.Sliding(time.Minute, time.Second)).
		TopN(10, stream.ByValue).
		ForEachBatch(each(result.Add))
	return p.play(&result)
}

// join adds up the amounts of the keys that both sides have in a batch.
func join(args contest.Args) (result contest.Result, err error) {
	p := newPlayer(args.Batches)
	left := p.read("left", args.Left).MapToPair(parseAmount)
	right := p.read("right", args.Right).MapToPair(parseAmount)
	left.Join(right, stream.Sum[int]).ForEachBatch(each(result.Add))
	return p.play(&result)
}

func parseAmount(line string) (string, int) {
	key, digits, _ := strings.Cut(line, " ")
	amount, _ := strconv.Atoi(digits) // A bad number shows up in the digest.
	return key, amount
}
