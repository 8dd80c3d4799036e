package main

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/bench/internal/nexmark"
)

var bids = recipe{"bids", func() (func(int) string, error) {
	random := rand.New(rand.NewPCG(1, 3))
	return func(i int) string { return nexmark.Generate(random, int64(i)).String() }, nil
}}

// A query answers from all the bids at once, with no watermark and none of Weir's code.
type query func(answer *contest.Result, all []nexmark.Bid)

func bidsFor(q query, lines int) preparer {
	return func(_ context.Context, s *suite, share float64) (input, error) {
		return s.queried(q, bids, shareOf(s.scaled(lines), share))
	}
}

func (s *suite) queried(q query, r recipe, lines int) (input, error) {
	all := make([]nexmark.Bid, 0, lines)
	path, answer, err := s.tallied(r, lines, func(answer *contest.Result, line string) error {
		bid, err := nexmark.Parse(line)
		all = append(all, bid)
		answer.Records++
		return err
	})
	q(&answer, all)
	return input{[]string{key("file", path), key("lateness", nexmark.Disorder.Milliseconds())}, answer}, err
}

func hotItems(answer *contest.Result, all []nexmark.Bid) {
	for end, counts := range bidsByWindow(all) {
		most := slices.Max(slices.Collect(maps.Values(counts)))
		for auction, count := range counts {
			if count == most {
				answer.Add(nexmark.HotItemRow(auction, end, count))
			}
		}
	}
}

// bidsByWindow counts by a window's end, and then by auction.
func bidsByWindow(all []nexmark.Bid) map[int64]map[int64]int {
	length, slide := nexmark.Length.Milliseconds(), nexmark.Slide.Milliseconds()
	windows := map[int64]map[int64]int{}
	for _, bid := range all {
		for end := bid.At - bid.At%slide + slide; end-length <= bid.At; end += slide {
			if windows[end] == nil {
				windows[end] = map[int64]int{}
			}
			windows[end][bid.Auction]++
		}
	}
	return windows
}

func sessions(answer *contest.Result, all []nexmark.Bid) {
	gap := nexmark.Gap.Milliseconds()
	byBidder := map[int64][]int64{}
	for _, bid := range all {
		byBidder[bid.Bidder] = append(byBidder[bid.Bidder], bid.At)
	}
	for bidder, times := range byBidder {
		slices.Sort(times)
		first := 0
		for i, at := range times {
			if i+1 == len(times) || times[i+1]-at >= gap {
				answer.Add(nexmark.SessionRow(bidder, times[first], at+gap, i+1-first))
				first = i + 1
			}
		}
	}
}
