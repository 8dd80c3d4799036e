package kafka

import (
	"cmp"
	"math"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/stream"
)

// never is the end of a partition that is followed for ever.
const never = math.MaxInt64

// A cursor is the reader's place in one partition. One goroutine owns it at a
// time: the fetch loop of the partition's leader, while that runs.
type cursor struct {
	kafkawire.Decoder
	at      stream.Position
	until   int64
	topicID string
	route   kafkawire.Route
}

func (c *cursor) done() bool { return c.at.Offset >= c.until }

// follow takes the cursor's route from layout, unless it leads to another topic.
func (c *cursor) follow(layout kafkawire.Layout) error {
	c.route = layout[c.Partition]
	current := c.route.TopicID.String()
	c.topicID = cmp.Or(c.topicID, current)
	return checkIdentity(c.Partition.Topic, c.topicID, current)
}

// advance moves the cursor to offset and returns the range that it passed.
func (c *cursor) advance(offset int64) stream.Range {
	from := c.at
	c.at = stream.Position{Offset: offset, Mark: c.topicID}
	return stream.Range{Partition: c.Partition.String(), From: from, Until: c.at}
}
