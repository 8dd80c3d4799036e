package main

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/bench/internal/nexmark"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

// hotItems is Nexmark's query 5: the auctions with the most bids in each window.
func hotItems(bids stream.Stream[nexmark.Bid], result *contest.Result) {
	bids.MapToPair(func(b nexmark.Bid) (int64, int) { return b.Auction, 1 }).
		ReduceByKeyAndWindow("bids", stream.Sum, window.Sliding(nexmark.Length, nexmark.Slide)).
		Transform(leaders).
		ForEachBatch(func(_ context.Context, batch stream.Batch[auctionCount]) error {
			for _, hot := range batch.Records {
				result.Add(nexmark.HotItemRow(hot.Key, batch.Time.UnixMilli(), hot.Value))
			}
			return nil
		})
}

type auctionCount = stream.Pair[int64, int]

// leaders keeps all the auctions that tie for the most bids, where TopN(1) would keep only one.
func leaders(batch stream.Batch[auctionCount]) []auctionCount {
	most := 0
	for _, count := range batch.Records {
		most = max(most, count.Value)
	}
	return slices.DeleteFunc(batch.Records, func(count auctionCount) bool { return count.Value < most })
}

// sessions is Nexmark's query 11: the bids in each session of a bidder.
func sessions(bids stream.Stream[nexmark.Bid], result *contest.Result) {
	bids.MapToPair(func(b nexmark.Bid) (int64, int) { return b.Bidder, 1 }).
		ReduceByKeyAndSession("bids", stream.Sum, window.Session(nexmark.Gap)).
		ForEachBatch(func(_ context.Context, batch stream.Batch[window.Result[int64, int]]) error {
			for _, s := range batch.Records {
				result.Add(nexmark.SessionRow(s.Key, s.Start.UnixMilli(), s.End.UnixMilli(), s.Value))
			}
			return nil
		})
}

// onBids runs a query on a file of bids, on event time.
func onBids(query func(stream.Stream[nexmark.Bid], *contest.Result)) contest.Pass {
	return func(args contest.Args) (result contest.Result, err error) {
		all, err := loadBids(args.File)
		if err != nil {
			return result, err
		}
		job := stream.NewJob("nexmark", stream.Config{Checkpoint: state.Memory()})
		timely, late := job.Read("input", all).
			EventTime("time", bidTime, stream.Waiting{Lateness: time.Duration(args.Lateness) * time.Millisecond})
		late.ForEachBatch(refuseLate)
		query(timely, &result)
		result.Records = len(all)
		err = timeJob(&result, job)
		return result, err
	}
}
