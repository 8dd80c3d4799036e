package kafka

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

var (
	// ErrNoTopic means that a topic does not exist, or no longer does.
	ErrNoTopic = kafkawire.ErrNoTopic
	// ErrLogin means that a broker refused a SASL login.
	ErrLogin = kafkawire.ErrLogin
	// ErrNoPosition means that [Config.Start] gives no offset for a partition.
	ErrNoPosition = errors.New("there is no position to start from")
	// ErrRecreated means that a topic is not the one that the job was reading, though it has the
	// same name.
	ErrRecreated = errors.New("it was deleted and created again, or this is another cluster")
	// ErrTruncated means that a partition has lost records which the job has read.
	ErrTruncated = errors.New("it was truncated or replaced")
	// ErrCorrupt means that a record batch is damaged.
	ErrCorrupt = kafkawire.ErrCorrupt
)

const startOver = "stop the job, and say where it goes on with `weir offsets reset`"

// An OutOfRangeError says that a partition does not hold the offset that the job
// has reached. If that is past its end, the error is also [ErrTruncated].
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
		return fmt.Sprintf("%s but the earliest available is %d, so records were deleted before the job read them; "+
			"to go on without them, run `weir offsets reset --to-earliest` for that partition, or set Config.SkipLost",
			place, e.Earliest)
	}
	return fmt.Sprintf("%s but the log runs from %d to %d, so %v; %s", place, e.Earliest, e.End, ErrTruncated, startOver)
}

// Is makes the error match [ErrTruncated] if the saved offset is past the partition's end.
func (e *OutOfRangeError) Is(target error) bool { return target == ErrTruncated && e.Saved > e.End }

// checkRange fails if an offset is outside a partition's bounds. It accepts one that retention has
// removed if SkipLost is set.
func (c Config) checkRange(p kafkawire.Partition, offset int64, b kafkawire.Bounds) error {
	if (b.Earliest <= offset || c.SkipLost) && offset <= b.End {
		return nil
	}
	return &OutOfRangeError{p.Topic, int(p.Index), offset, b.Earliest, b.End}
}

// checkIdentity compares two topic ids. An old broker gives none to compare.
func checkIdentity(topic, saved, current string) error {
	if saved == current || saved == "" || current == "" {
		return nil
	}
	return fmt.Errorf("topic %q had the id %s and now has %s: %w; %s", topic, saved, current, ErrRecreated, startOver)
}

// checkEpoch fails if the job has read past the offset at which its last leader epoch now ends. If
// the leader does not know where an earlier epoch ended, only the offsets can be checked.
func (c *cursor) checkEpoch(end int64) error {
	p := c.Partition
	read := c.furthest()
	if read.Offset <= end || end < 0 && read.Epoch < c.route.Epoch {
		return nil
	}
	now := fmt.Sprintf("that epoch now ends at %d", end)
	if end < 0 {
		now = "the log has not reached that epoch"
	}
	return fmt.Errorf("topic %q, partition %d: the job read up to offset %d in leader epoch %d, but %s, so %w; %s",
		p.Topic, p.Index, read.Offset, read.Epoch, now, ErrTruncated, startOver)
}
