package kafkawire

import (
	"context"
	"errors"
	"maps"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Point is an offset, with the leader epoch of the record before it or a later epoch. Together
// they show whether the log up to that offset has since been truncated.
type Point struct {
	Offset int64
	Epoch  int32
}

// Committed returns all the offsets of a consumer group.
func (c *Client) Committed(ctx context.Context, name string) (map[Partition]Point, error) {
	points := map[Partition]Point{}
	req := &kmsg.OffsetFetchRequest{Group: name, RequireStable: true}
	err := coordinate(ctx, c, group(name), req, func(resp *kmsg.OffsetFetchResponse) error {
		for _, topic := range resp.Topics {
			for _, answer := range topic.Partitions {
				p := Partition{topic.Topic, answer.Partition}
				if err := errorIn(p, answer.ErrorCode); err != nil {
					return err
				}
				if answer.Offset >= 0 {
					points[p] = Point{answer.Offset, answer.LeaderEpoch}
				}
			}
		}
		return errorFor(resp.ErrorCode)
	})
	if errors.Is(err, kafkago.GroupIdNotFound) {
		return points, nil
	}
	return points, err
}

// Commit sets a consumer group's offsets without joining it. It ignores
// partitions that no longer exist.
func (c *Client) Commit(ctx context.Context, name string, points map[Partition]Point) error {
	if len(points) == 0 {
		return nil
	}
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group = name
	for topic, entries := range byTopic(maps.Keys(points), func(p Partition) kmsg.OffsetCommitRequestTopicPartition {
		return kmsg.OffsetCommitRequestTopicPartition{Partition: p.Index, Offset: points[p].Offset, LeaderEpoch: points[p].Epoch}
	}) {
		req.Topics = append(req.Topics, kmsg.OffsetCommitRequestTopic{Topic: topic, Partitions: entries})
	}
	return coordinate(ctx, c, group(name), req, checkCommit)
}

func checkCommit(resp *kmsg.OffsetCommitResponse) error {
	for _, topic := range resp.Topics {
		for _, answer := range topic.Partitions {
			switch err := errorIn(Partition{topic.Topic, answer.Partition}, answer.ErrorCode); {
			case errors.Is(err, kafkago.UnknownMemberId), errors.Is(err, kafkago.IllegalGeneration):
				return errors.New("it has live members; stop them, or name a group that only this job uses")
			case err != nil && !errors.Is(err, kafkago.UnknownTopicOrPartition):
				return err
			}
		}
	}
	return nil
}

// Dialer returns what kafka-go's consumer groups connect with.
func (c Cluster) Dialer(clientID string) *kafkago.Dialer {
	return &kafkago.Dialer{ClientID: clientID, Timeout: c.Timeout, TLS: c.TLS, SASLMechanism: c.SASL.open()}
}

// A Member is a member of a consumer group.
type Member struct {
	ID, ClientID string
	Partitions   []int
}

// Members returns the members of a group. They have no partitions during a rebalance.
func (c *Client) Members(ctx context.Context, name string) (members []Member, _ error) {
	err := coordinate(ctx, c, group(name), &kmsg.DescribeGroupsRequest{Groups: []string{name}}, func(resp *kmsg.DescribeGroupsResponse) (err error) {
		for _, described := range resp.Groups {
			for _, m := range described.Members {
				members = append(members, Member{m.MemberID, m.ClientID, assigned(m.MemberAssignment)})
			}
			err = errorFor(described.ErrorCode)
		}
		return err
	})
	return members, err
}

func assigned(encoded []byte) (partitions []int) {
	var assignment kmsg.ConsumerMemberAssignment
	_ = assignment.ReadFrom(encoded) // An empty assignment fails to decode, and gives no partitions.
	for _, topic := range assignment.Topics {
		for _, p := range topic.Partitions {
			partitions = append(partitions, int(p))
		}
	}
	return partitions
}
