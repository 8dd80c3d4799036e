package main

import (
	"context"
	"strings"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
	"github.com/weirstream/weir/window"
)

func topic(args contest.Args) kafka.Config {
	return kafka.Config{Brokers: strings.Split(args.Brokers, ","), Topics: []string{args.Topic}}
}

// counts keeps a running count of each word of a topic.
func counts(args contest.Args) (result contest.Result, err error) {
	totals := map[string]int{}
	err = withRedis(args.Redis, stream.Config{Once: true}, func(config stream.Config) error {
		job := stream.NewJob(freshName(), config)
		job.Read("lines", kafka.Read(topic(args), kafka.Value)).
			FlatMapAppend(text.AppendWords).
			MapToPair(one).
			RunningReduceByKey("totals", stream.Sum).
			ForEachBatch(each(func(word string, total int) { totals[word] = total }))
		return timeJob(&result, job)
	})
	for word, total := range totals {
		result.Count(word, total)
	}
	return result, err
}

type order struct {
	ID       int64  `json:"id"`
	Shop     string `json:"shop"`
	Region   string `json:"region"`
	Customer string `json:"customer"`
	Cents    int    `json:"cents"`
	Items    int    `json:"items"`
	At       int64  `json:"at"`
}

type (
	outlet struct{ Shop, Region string }
	sales  struct{ Cents, Items int }
)

func byOutlet(o order) (outlet, sales) { return outlet{o.Shop, o.Region}, sales{o.Cents, o.Items} }

func addSales(a, b sales) sales { return sales{a.Cents + b.Cents, a.Items + b.Items} }

// orders sums each outlet's sales over windows of a second.
//
// The topic ends within a window, which stays in the checkpoint. A second run
// emits it once it is due. Both runs are timed, but not the wait between them.
func orders(args contest.Args) (result contest.Result, err error) {
	name := freshName()
	err = withRedis(args.Redis, stream.Config{Once: true}, func(config stream.Config) error {
		if err := sumOrders(stream.NewJob(name, config), args, &result); err != nil {
			return err
		}
		time.Sleep(time.Second)
		return sumOrders(stream.NewJob(name, config), args, &result)
	})
	return result, err
}

func sumOrders(job *stream.Job, args contest.Args, result *contest.Result) error {
	job.Subscribe(func(r stream.Report) { result.Records += r.Records })
	job.Read("orders", kafka.TryRead(topic(args), kafka.JSON[order])).
		MapToPair(byOutlet).
		ReduceByKeyAndWindow("sales", addSales, window.Tumbling(time.Second)).
		ForEachBatch(func(_ context.Context, batch stream.Batch[stream.Pair[outlet, sales]]) error {
			for _, sum := range batch.Records {
				result.Add(sum.Key.Shop+"/"+sum.Key.Region, sum.Value.Cents+sum.Value.Items)
			}
			return nil
		})
	return timeJob(result, job)
}
