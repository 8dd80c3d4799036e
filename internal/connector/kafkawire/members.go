package kafkawire

import (
	"context"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Dialer returns what kafka-go's consumer groups connect with.
func (c Cluster) Dialer(clientID string) *kafkago.Dialer {
	return &kafkago.Dialer{ClientID: clientID, Timeout: c.Timeout, TLS: c.TLS, SASLMechanism: c.SASL.open()}
}

// A Member is one of a consumer group's.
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
	_ = assignment.ReadFrom(encoded) // An empty one is none.
	for _, topic := range assignment.Topics {
		for _, p := range topic.Partitions {
			partitions = append(partitions, int(p))
		}
	}
	return partitions
}
