package kafka

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/stream"
)

type (
	position  = kafkawire.Position
	positions = map[kafkawire.Partition]position
)

func stored(p position) stream.Position {
	return stream.Position{Offset: p.Offset, Mark: p.Fingerprint()}
}

func parse(partition string, at stream.Position) (kafkawire.Partition, position, bool) {
	return kafkawire.ParsePosition(partition, at.Offset, at.Mark)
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
	byName := make(map[string]stream.Position, len(all))
	for p, at := range all {
		byName[p.String()] = stored(at)
	}
	return byName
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
func Ranges[T any](batch stream.Batch[T], source string) []Range {
	return parseRanges(batch.Ranges[source])
}

func parseRanges(stored []stream.Range) (ranges []Range) {
	for _, r := range stored {
		if p, _, ok := parse(r.Partition, r.Until); ok {
			ranges = append(ranges, Range{p.Topic, int(p.Index), r.From.Offset, r.Until.Offset})
		}
	}
	slices.SortStableFunc(ranges, func(a, b Range) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return ranges
}
