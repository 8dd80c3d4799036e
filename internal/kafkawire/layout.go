package kafkawire

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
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

// A Route says where a partition is served.
type Route struct {
	TopicID TopicID
	Leader  string // The broker's address, or "" while there is none.
	Epoch   int32  // The leader's, with which a deposed one learns to refuse us.
}

// A Layout holds the route to every partition of some topics.
type Layout map[Partition]Route

// Layout asks the first broker that answers about topics. It never creates one.
func (c *Client) Layout(ctx context.Context, topics []string) (Layout, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = false
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	c.mu.Lock()
	brokers := c.brokers
	c.mu.Unlock()

	failures := ErrNoCluster
	for _, broker := range brokers {
		attempt := *req // An abandoned exchange may still be reading the last one.
		resp, err := call[*kmsg.MetadataResponse](ctx, c, broker, c.timeout, &attempt)
		if err == nil {
			c.learnBrokers(broker, resp.Brokers)
			return layoutOf(resp)
		}
		failures = fmt.Errorf("%w; %w", failures, err)
	}
	return nil, failures
}

// learnBrokers puts the broker that answered first, and keeps the seeds in case
// the whole cluster moves.
func (c *Client) learnBrokers(answered string, members []kmsg.MetadataResponseBroker) {
	brokers := []string{answered}
	add := func(broker string) {
		if !slices.Contains(brokers, broker) {
			brokers = append(brokers, broker)
		}
	}
	for _, member := range members {
		add(addressOf(member))
	}
	for _, seed := range c.seeds {
		add(seed)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brokers = brokers
}

func addressOf(broker kmsg.MetadataResponseBroker) string {
	return net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
}

func layoutOf(resp *kmsg.MetadataResponse) (Layout, error) {
	addresses := map[int32]string{}
	for _, broker := range resp.Brokers {
		addresses[broker.NodeID] = addressOf(broker)
	}
	layout := Layout{}
	for _, topic := range resp.Topics {
		if topic.Topic == nil {
			return nil, errors.New("the broker described a topic without naming it")
		}
		name := *topic.Topic
		switch err := errorFor(topic.ErrorCode); {
		case errors.Is(err, kafkago.UnknownTopicOrPartition):
			return nil, fmt.Errorf("%w: %q", ErrNoTopic, name)
		case err != nil:
			return nil, fmt.Errorf("topic %q: %w", name, err)
		}
		for _, p := range topic.Partitions {
			layout[Partition{name, p.Partition}] = Route{topic.TopicID, addresses[p.Leader], p.LeaderEpoch}
		}
	}
	return layout, nil
}
