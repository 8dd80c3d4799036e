package kafkawire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Setting returns one of a topic's settings, which is empty if the broker has no
// such setting, or an error that wraps [ErrNoTopic].
func (c *Client) Setting(ctx context.Context, topic, name string) (string, error) {
	resp, err := callAny[*kmsg.DescribeConfigsResponse](ctx, c, &kmsg.DescribeConfigsRequest{
		Resources: []kmsg.DescribeConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}},
		},
	})
	if err != nil {
		return "", err
	}
	for _, resource := range resp.Resources {
		if err := errorInTopic(topic, resource.ErrorCode); err != nil {
			return "", err
		}
		for _, setting := range resource.Configs {
			if setting.Name == name && setting.Value != nil {
				return *setting.Value, nil
			}
		}
	}
	return "", nil
}

// A Shape is how a topic is spread over a cluster.
type Shape struct {
	Partitions int
	// Replicas is the lowest number of replicas that any partition has.
	Replicas int
}

// Brokers returns how many brokers are up.
func (c *Client) Brokers(ctx context.Context) (int, error) {
	cluster, err := c.metadata(ctx, topicRequests(nil))
	if err != nil {
		return 0, err
	}
	return len(cluster.Brokers), nil
}

// Shape returns a topic's shape, or an error that wraps [ErrNoTopic].
func (c *Client) Shape(ctx context.Context, topic string) (s Shape, _ error) {
	cluster, err := c.metadata(ctx, topicRequests([]string{topic}))
	if err != nil {
		return s, err
	}
	for _, t := range cluster.Topics {
		err = errorInTopic(topic, t.ErrorCode)
		for _, p := range t.Partitions {
			s.Partitions++
			s.Replicas = min(cmp.Or(s.Replicas, len(p.Replicas)), len(p.Replicas))
		}
	}
	return s, err
}

// CreateTopic creates a topic, unless it exists, and returns once it is served.
// It gets three replicas if there are as many brokers, where Kafka's default is one.
func (c *Client) CreateTopic(ctx context.Context, topic string, partitions int, settings map[string]string) error {
	if err := c.requestTopic(ctx, topic, partitions, settings); err != nil {
		return err
	}
	notReady := func(err error) bool { return errors.Is(err, ErrNoTopic) || Transient(err) }
	return c.RetryWhile(ctx, notReady, func() error {
		layout, err := c.Layout(ctx, []string{topic})
		if err == nil {
			_, err = c.Bounds(ctx, layout)
		}
		return err
	})
}

func (c *Client) requestTopic(ctx context.Context, topic string, partitions int, settings map[string]string) error {
	cluster, err := c.metadata(ctx, topicRequests(nil))
	if err != nil {
		return err
	}
	controller := addressesIn(cluster)[cluster.ControllerID]
	if controller == "" {
		return kafkago.NotController
	}
	replicas := min(len(cluster.Brokers), 3)
	spec := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: int32(partitions), ReplicationFactor: int16(replicas)}
	spec.Configs = append(spec.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: "min.insync.replicas", Value: new(strconv.Itoa(max(replicas-1, 1)))})
	for name, value := range settings {
		spec.Configs = append(spec.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	req := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{spec}, TimeoutMillis: int32(c.cluster.Timeout.Milliseconds())}
	resp, err := call[*kmsg.CreateTopicsResponse](ctx, c, controller, c.cluster.Timeout, req)
	if err != nil {
		return err
	}
	for _, answer := range resp.Topics {
		err = cmp.Or(err, withDetail(errorFor(answer.ErrorCode), answer.ErrorMessage))
	}
	if errors.Is(err, kafkago.TopicAlreadyExists) {
		return nil
	}
	return err
}

// DeleteRecords moves a partition's start up to an offset.
func (c *Client) DeleteRecords(ctx context.Context, p Partition, route Route, before int64) error {
	resp, err := call[*kmsg.DeleteRecordsResponse](ctx, c, route.Leader, c.cluster.Timeout, &kmsg.DeleteRecordsRequest{
		TimeoutMillis: int32(c.cluster.Timeout.Milliseconds()),
		Topics:        []kmsg.DeleteRecordsRequestTopic{{Topic: p.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: p.Index, Offset: before}}}},
	})
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		for _, answer := range topic.Partitions {
			err = cmp.Or(err, errorIn(p, answer.ErrorCode))
		}
	}
	return err
}

func errorInTopic(topic string, code int16) error {
	switch err := errorFor(code); {
	case errors.Is(err, kafkago.UnknownTopicOrPartition):
		return fmt.Errorf("%w: %q", ErrNoTopic, topic)
	case err != nil:
		return fmt.Errorf("topic %q: %w", topic, err)
	}
	return nil
}
