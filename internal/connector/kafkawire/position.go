package kafkawire

import (
	"fmt"
	"strconv"
	"strings"
)

// A Position is a place in one partition. A checkpoint stores it under "topic/3" with the
// fingerprint "kafka:TOPICID:EPOCH". The id is empty if the broker is too old to give one.
type Position struct {
	Point
	TopicID string
}

const fingerprintPrefix = "kafka:"

// At returns the position at an offset of the partition as it is now.
func (r Route) At(offset int64) Position {
	return Position{Point{Offset: offset, Epoch: r.Epoch}, r.TopicID.String()}
}

// Fingerprint returns what a checkpoint keeps beside the offset.
func (p Position) Fingerprint() string {
	return fmt.Sprintf("%s%s:%d", fingerprintPrefix, p.TopicID, p.Epoch)
}

// ParsePosition reports false for a position that another kind of source stored.
func ParsePosition(partition string, offset int64, fingerprint string) (Partition, Position, bool) {
	p, nameErr := ParsePartition(partition)
	fingerprint, ours := strings.CutPrefix(fingerprint, fingerprintPrefix)
	topicID, digits, _ := strings.Cut(fingerprint, ":")
	epoch, epochErr := strconv.ParseInt(digits, 10, 32)
	return p, Position{Point{Offset: offset, Epoch: int32(epoch)}, topicID}, ours && nameErr == nil && epochErr == nil
}
