package kafka

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/kafkawire"
)

var (
	// ErrNoTopic marks a topic that does not exist, or no longer does.
	ErrNoTopic = kafkawire.ErrNoTopic
	// ErrRecreated marks a topic that is not the one the job was reading, though
	// it has the same name.
	ErrRecreated = errors.New("it was deleted and created again, or this is another cluster")
	// ErrCorrupt marks a record batch that is damaged.
	ErrCorrupt = kafkawire.ErrCorrupt

	errNoDecode = errors.New("the decode function is nil; pass kafka.Value, kafka.Whole or your own")
)

const startOver = "to start over from the earliest records, run the job with a new name or an empty checkpoint"

// An OutOfRangeError says that a partition does not hold the offset that the job
// has reached, so that going on would lose records.
type OutOfRangeError struct {
	Topic     string
	Partition int
	Saved     int64 // The job's offset.
	Earliest  int64 // The first offset that the partition holds.
	End       int64 // The offset after its last.
}

func (e *OutOfRangeError) Error() string {
	place := fmt.Sprintf("topic %q, partition %d: the saved offset is %d", e.Topic, e.Partition, e.Saved)
	if e.Saved < e.Earliest {
		return fmt.Sprintf("%s but the earliest available is %d, so records were deleted before the job read them; %s",
			place, e.Earliest, startOver)
	}
	return fmt.Sprintf("%s but the log runs from %d to %d, so it was truncated or replaced; %s",
		place, e.Earliest, e.End, startOver)
}

func checkRange(p kafkawire.Partition, offset int64, bounds kafkawire.Bounds) error {
	if bounds.Earliest <= offset && offset <= bounds.End {
		return nil
	}
	return &OutOfRangeError{p.Topic, int(p.Index), offset, bounds.Earliest, bounds.End}
}

// checkIdentity compares two topic ids. An old broker gives none to compare.
func checkIdentity(topic, saved, current string) error {
	if saved == current || saved == "" || current == "" {
		return nil
	}
	return fmt.Errorf("topic %q had the id %s and now has %s: %w; %s", topic, saved, current, ErrRecreated, startOver)
}
