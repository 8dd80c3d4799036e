package kafka

import (
	"cmp"
	"math"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/stream"
)

// never is the end offset of a partition that is followed for ever.
const never = math.MaxInt64

// upTo returns an end offset that the job has not reached before, and whose epoch is therefore
// unknown.
func upTo(offset int64) kafkawire.Point {
	return kafkawire.Point{Offset: offset, Epoch: kafkawire.NoEpoch}
}

// A cursor is the reader's position in one partition. One goroutine owns it at a time: the fetcher
// for the partition's leader, while that runs.
type cursor struct {
	kafkawire.Decoder
	at    position
	until kafkawire.Point // It has an epoch only in a replay.
	route kafkawire.Route
	// validatedEpoch is the epoch of a leader whose log holds all that the job has read.
	validatedEpoch int32
}

func (c *cursor) done() bool { return c.at.Offset >= c.until.Offset }

// end returns the end offset to report to the job, given the partition's high watermark.
func (c *cursor) end(high int64) int64 {
	if c.done() {
		return stream.Finished
	}
	return high
}

// furthest returns how far the job has ever read.
func (c *cursor) furthest() kafkawire.Point {
	if c.until.Epoch != kafkawire.NoEpoch {
		return c.until
	}
	return c.at.Point
}

// needsValidation reports whether the log may have been truncated by a new leader.
func (c *cursor) needsValidation() bool {
	return c.validatedEpoch != c.route.Epoch && c.route.Epoch != kafkawire.NoEpoch && c.furthest().Epoch != kafkawire.NoEpoch
}

// follow updates the cursor's route, unless the new one is out of date. It fails if the topic has
// been created again.
func (c *cursor) follow(route kafkawire.Route) error {
	current := route.TopicID.String()
	if current != "" && route.TopicID == c.route.TopicID && route.Epoch < c.route.Epoch {
		return nil
	}
	c.route = route
	return checkIdentity(c.Partition.Topic, c.at.TopicID, current)
}

// advance moves the cursor and returns the range that it passed.
func (c *cursor) advance(to kafkawire.Point) stream.Range {
	from := c.at
	c.at = position{Point: to, TopicID: cmp.Or(c.route.TopicID.String(), from.TopicID)}
	return stream.Range{Partition: c.Partition.String(), From: stored(from), Until: stored(c.at)}
}
