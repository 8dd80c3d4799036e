package kafkawire

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/retry"
)

// A Partition names one log.
type Partition struct {
	Topic string
	Index int32
}

// String returns the form "topic/3".
func (p Partition) String() string { return p.Topic + "/" + strconv.Itoa(int(p.Index)) }

// ParsePartition is the inverse of [Partition.String].
func ParsePartition(name string) (Partition, error) {
	topic, digits, _ := strings.Cut(name, "/")
	index, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return Partition{}, fmt.Errorf("%q does not name a partition, as \"topic/3\" does", name)
	}
	return Partition{topic, int32(index)}, nil
}

// A TopicID tells a topic from an earlier one of the same name. It is zero on
// brokers older than Kafka 2.8.
type TopicID [16]byte

// String returns the id as Kafka's tools print it, or "" if it is zero.
func (id TopicID) String() string {
	if id == (TopicID{}) {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch = -1

// A Route says where a partition is served.
type Route struct {
	TopicID TopicID
	Leader  string // The broker's address, or "" while there is none.
	Epoch   int32  // The leader's epoch. A broker that is no longer the leader refuses it.
}

// A Layout holds the route to every partition of some topics.
type Layout map[Partition]Route

// missingTopicAttempts is how many responses in a row must lack a topic before it counts as
// missing, since one broker's metadata may be behind the others'.
const missingTopicAttempts = 4

// Layout asks the first broker that answers about topics. It never creates one.
func (c *Client) Layout(ctx context.Context, topics []string) (Layout, error) {
	var backoff retry.Backoff
	for asked := 1; ; asked++ {
		resp, err := c.metadata(ctx, topicRequests(topics))
		if err != nil {
			return nil, err
		}
		layout, err := layoutOf(resp)
		if !errors.Is(err, ErrNoTopic) || asked == missingTopicAttempts {
			return layout, err
		}
		_ = backoff.Wait(ctx) // If ctx has ended, the next request fails.
	}
}

// Matching returns the layout of the topics whose names match, apart from
// Kafka's internal ones.
func (c *Client) Matching(ctx context.Context, match func(topic string) bool) (Layout, error) {
	resp, err := c.metadata(ctx, nil)
	if err != nil {
		return nil, err
	}
	resp.Topics = slices.DeleteFunc(resp.Topics, func(t kmsg.MetadataResponseTopic) bool {
		return t.IsInternal || t.Topic == nil || !match(*t.Topic) || t.ErrorCode == int16(kafkago.UnknownTopicOrPartition)
	})
	return layoutOf(resp)
}

// topicRequests returns the topics of a metadata request. It never returns nil, which would ask for
// every topic.
func topicRequests(topics []string) []kmsg.MetadataRequestTopic {
	wanted := make([]kmsg.MetadataRequestTopic, len(topics))
	for i := range topics {
		wanted[i].Topic = &topics[i]
	}
	return wanted
}

// metadata makes a metadata request, and updates the list of brokers from the response. The
// bootstrap brokers stay in that list, in case all the others move.
func (c *Client) metadata(ctx context.Context, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	resp, err := callAny[*kmsg.MetadataResponse](ctx, c, &kmsg.MetadataRequest{Topics: topics, AllowAutoTopicCreation: false})
	if err != nil {
		return nil, err
	}
	members := slices.Sorted(maps.Values(addressesIn(resp)))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brokers = unique(c.brokers[:1], members, c.cluster.Brokers)
	return resp, nil
}

func address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

func addressesIn(resp *kmsg.MetadataResponse) map[int32]string {
	addresses := map[int32]string{}
	for _, broker := range resp.Brokers {
		addresses[broker.NodeID] = address(broker.Host, broker.Port)
	}
	return addresses
}

// byLeader groups partitions by their leaders. It fails if any of them has no leader.
func (l Layout) byLeader(partitions iter.Seq[Partition]) (map[string][]Partition, error) {
	led := map[string][]Partition{}
	for p := range partitions {
		leader := l[p].Leader
		if leader == "" {
			return nil, fmt.Errorf("partition %s: %w", p, ErrNoLeader)
		}
		led[leader] = append(led[leader], p)
	}
	return led, nil
}

// byTopic makes an entry for each partition and groups the entries by topic, as requests need.
func byTopic[E any](partitions iter.Seq[Partition], entry func(Partition) E) map[string][]E {
	topics := map[string][]E{}
	for p := range partitions {
		topics[p.Topic] = append(topics[p.Topic], entry(p))
	}
	return topics
}

func layoutOf(resp *kmsg.MetadataResponse) (Layout, error) {
	addresses := addressesIn(resp)
	layout := Layout{}
	for _, topic := range resp.Topics {
		if topic.Topic == nil {
			return nil, errors.New("the broker described a topic without naming it")
		}
		name := *topic.Topic
		if err := errorInTopic(name, topic.ErrorCode); err != nil {
			return nil, err
		}
		for _, p := range topic.Partitions {
			layout[Partition{name, p.Partition}] = Route{topic.TopicID, addresses[p.Leader], p.LeaderEpoch}
		}
	}
	return layout, nil
}
