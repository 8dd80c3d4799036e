package stream

import (
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
)

// A Position is a place in one partition of a source.
type Position struct {
	Offset int64
	// Mark is a fingerprint that tells this partition from a later one of the same
	// name, such as a hash of a file's start, or a topic's id. Only the source interprets it.
	Mark string
}

// A Range is the part of a partition from one position up to, but not
// including, another.
type Range struct {
	Partition   string
	From, Until Position
}

func (r Range) stored() checkpoint.Range {
	return checkpoint.Range{Partition: r.Partition, From: checkpoint.Position(r.From), Until: checkpoint.Position(r.Until)}
}

func publicRanges(stored []checkpoint.Range) (ranges []Range) {
	ranges = slices.Grow(ranges, len(stored))
	for _, r := range stored {
		if !r.Forget {
			ranges = append(ranges, Range{r.Partition, Position(r.From), Position(r.Until)})
		}
	}
	return ranges
}

func convertPositions[To, From Position | checkpoint.Position](from map[string]From) map[string]To {
	to := make(map[string]To, len(from))
	for partition, position := range from {
		to[partition] = To(position)
	}
	return to
}

var (
	publicPositions = convertPositions[Position, checkpoint.Position]
	storedPositions = convertPositions[checkpoint.Position, Position]
)

func rangesOf(inputs map[string]checkpoint.Input) map[string][]Range {
	bySource := map[string][]Range{}
	for source, input := range inputs {
		if ranges := publicRanges(input.Ranges); len(ranges) > 0 {
			bySource[source] = ranges
		}
	}
	return bySource
}
