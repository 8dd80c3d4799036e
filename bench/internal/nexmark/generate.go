package nexmark

import (
	"math"
	"math/rand/v2"
	"time"
)

// Disorder bounds how far a bid's time is behind that of any before it.
const Disorder = time.Second

// Nexmark's events come in epochs: a new person, three new auctions, and bids.
// Only the bids are made here, but the others move the ids and the time on.
const (
	auctionsPerEpoch, bidsPerEpoch, eventsPerEpoch = 3, 46, 50

	eventsPerSecond = 10_000
	began           = 1735689600000 // 2025-01-01

	auctionsInFlight, hotAuctionShare = 100, 0.5
	activeBidders, hotBidderShare     = 1000, 0.75
	hotEvery                          = 100 // One id in this many has a turn at being hot.
)

// Generate returns the ith bid.
func Generate(random *rand.Rand, i int64) Bid {
	epoch := i / bidsPerEpoch
	event := (epoch+1)*eventsPerEpoch - bidsPerEpoch + i%bidsPerEpoch
	return Bid{
		Auction: pick(random, (epoch+1)*auctionsPerEpoch, auctionsInFlight, hotAuctionShare),
		Bidder:  pick(random, epoch+1, activeBidders, hotBidderShare),
		Price:   int64(100 * math.Pow(10, 6*random.Float64())),
		At:      began + event*1000/eventsPerSecond - random.Int64N(Disorder.Milliseconds()),
	}
}

// pick returns the hot id, or else any of the newest that are active.
func pick(random *rand.Rand, issued, active int64, hotShare float64) int64 {
	newest := issued - 1
	if random.Float64() < hotShare {
		return newest - newest%hotEvery
	}
	return newest - random.Int64N(min(issued, active))
}
