// Package nexmark is the bids of the Nexmark benchmark, and the terms of its
// queries 5 and 11. Times are milliseconds since the Unix epoch.
package nexmark

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The windows of query 5, and the gap of query 11.
const (
	Length = 10 * time.Second
	Slide  = 2 * time.Second
	Gap    = 10 * time.Second
)

// A Bid is one line of the input.
type Bid struct{ Auction, Bidder, Price, At int64 }

func (b Bid) String() string { return fmt.Sprint(b.Auction, b.Bidder, b.Price, b.At) }

// Parse is the inverse of [Bid.String].
func Parse(line string) (Bid, error) {
	var fields [4]int64
	for i := range fields {
		digits, rest, _ := strings.Cut(line, " ")
		n, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return Bid{}, err
		}
		fields[i], line = n, rest
	}
	return Bid{fields[0], fields[1], fields[2], fields[3]}, nil
}

// HotItemRow returns the digest's row for an auction that leads a window.
func HotItemRow(auction, end int64, bids int) (key string, n int) {
	return strconv.FormatInt(auction, 10), bids * int(end)
}

// SessionRow returns the digest's row for a session, which ends a gap after its last bid.
func SessionRow(bidder, start, end int64, bids int) (key string, n int) {
	return strconv.FormatInt(bidder, 10), bids*int(start) + int(end)
}
