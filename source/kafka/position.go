package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/kafkawire"
	"github.com/weirstream/weir/stream"
)

// A position is a place in one partition. The checkpoint has it under "topic/3"
// with the mark "kafka:TOPICID:EPOCH", where an old broker leaves the id empty.
type position struct {
	kafkawire.Point
	topicID string
}

type positions = map[kafkawire.Partition]position

const markPrefix = "kafka:"

// positionOn returns the position at an offset of a partition as it is now.
func positionOn(route kafkawire.Route, offset int64) position {
	return position{kafkawire.Point{Offset: offset, Epoch: route.Epoch}, route.TopicID.String()}
}

func (p position) stored() stream.Position {
	return stream.Position{Offset: p.Offset, Mark: fmt.Sprintf("%s%s:%d", markPrefix, p.topicID, p.Epoch)}
}

// parse reports false for a position that another kind of source stored.
func parse(partition string, stored stream.Position) (kafkawire.Partition, position, bool) {
	p, nameErr := kafkawire.ParsePartition(partition)
	mark, ours := strings.CutPrefix(stored.Mark, markPrefix)
	topicID, digits, _ := strings.Cut(mark, ":")
	epoch, epochErr := strconv.ParseInt(digits, 10, 32)
	return p, position{kafkawire.Point{Offset: stored.Offset, Epoch: int32(epoch)}, topicID}, ours && nameErr == nil && epochErr == nil
}

// parseAll leaves out the positions that are not Kafka's.
func parseAll(stored map[string]stream.Position) positions {
	parsed := positions{}
	for partition, at := range stored {
		if p, at, ok := parse(partition, at); ok {
			parsed[p] = at
		}
	}
	return parsed
}

func storeAll(all positions) map[string]stream.Position {
	stored := make(map[string]stream.Position, len(all))
	for p, at := range all {
		stored[p.String()] = at.stored()
	}
	return stored
}

// A Range is the offsets of one partition from From up to, but not including,
// Until. It is Spark's OffsetRange.
type Range struct {
	Topic       string
	Partition   int
	From, Until int64
}

// Ranges returns what a batch read from the Kafka source of that name, ordered
// by topic, partition and offset. It is Spark's HasOffsetRanges, and works after
// any operator. A partition that did not move has no range.
func Ranges[T any](batch stream.Batch[T], source string) (ranges []Range) {
	for _, r := range batch.Ranges[source] {
		if p, _, ok := parse(r.Partition, r.Until); ok {
			ranges = append(ranges, Range{p.Topic, int(p.Index), r.From.Offset, r.Until.Offset})
		}
	}
	slices.SortStableFunc(ranges, func(a, b Range) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return ranges
}
