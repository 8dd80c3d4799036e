package kafkawire

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Setting returns one of a topic's settings, or an error that wraps [ErrNoTopic].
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
	return "", fmt.Errorf("the broker did not give %s of topic %q", name, topic)
}

// CreateTopic creates a topic of one partition, with the cluster's default
// replication, unless it exists. Brokers learn of it a moment later.
func (c *Client) CreateTopic(ctx context.Context, topic string, settings map[string]string) error {
	cluster, err := c.metadata(ctx, described(nil))
	if err != nil {
		return err
	}
	controller := addressesIn(cluster)[cluster.ControllerID]
	if controller == "" {
		return kafkago.NotController
	}
	spec := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: 1, ReplicationFactor: -1}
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

func errorInTopic(topic string, code int16) error {
	switch err := errorFor(code); {
	case errors.Is(err, kafkago.UnknownTopicOrPartition):
		return fmt.Errorf("%w: %q", ErrNoTopic, topic)
	case err != nil:
		return fmt.Errorf("topic %q: %w", topic, err)
	}
	return nil
}
