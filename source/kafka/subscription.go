package kafka

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// A subscription says which partitions to read.
type subscription struct {
	topics  []string
	only    map[kafkawire.Partition]bool // If it is set, only these partitions of topics are read.
	pattern *regexp.Regexp               // If it is set, it is used in place of topics.
}

// subscription returns what c says to read. The config must have no mistakes.
func (c Config) subscription() subscription {
	if c.Pattern != "" {
		pattern := regexp.MustCompile(c.Pattern)
		pattern.Longest()
		return subscription{pattern: pattern}
	}
	s := subscription{topics: slices.Compact(slices.Sorted(slices.Values(c.Topics)))}
	for topic, indexes := range c.Partitions {
		for _, index := range indexes {
			s.assign(kafkawire.Partition{Topic: topic, Index: int32(index)})
		}
	}
	return s
}

func (s *subscription) assign(p kafkawire.Partition) {
	if s.only == nil {
		s.only = map[kafkawire.Partition]bool{}
	}
	s.only[p] = true
	if !slices.Contains(s.topics, p.Topic) {
		s.topics = append(s.topics, p.Topic)
	}
}

func (s subscription) hasTopic(topic string) bool {
	if s.pattern == nil {
		return slices.Contains(s.topics, topic)
	}
	return s.pattern.FindString(topic) == topic && !strings.HasPrefix(topic, kafkawire.LedgerPrefix) && !strings.HasPrefix(topic, kafkawire.ShufflePrefix)
}

func (s subscription) has(p kafkawire.Partition) bool {
	return s.hasTopic(p.Topic) && (s.only == nil || s.only[p])
}

// layout returns the routes to the partitions that s has now.
func (s subscription) layout(ctx context.Context, client *kafkawire.Client) (kafkawire.Layout, error) {
	if s.pattern != nil {
		return client.Matching(ctx, s.hasTopic)
	}
	layout, err := client.Layout(ctx, s.topics)
	if err != nil {
		return nil, err
	}
	for p := range s.only {
		if _, exists := layout[p]; !exists {
			return nil, fmt.Errorf("topic %q has no partition %d; check Config.Partitions, or whether the topic was created again", p.Topic, p.Index)
		}
	}
	maps.DeleteFunc(layout, func(p kafkawire.Partition, _ kafkawire.Route) bool { return !s.has(p) })
	return layout, nil
}

// points returns the offsets to commit to a consumer group: those of the partitions that s has.
func (s subscription) points(all positions) map[kafkawire.Partition]kafkawire.Point {
	points := map[kafkawire.Partition]kafkawire.Point{}
	for p, at := range all {
		if s.has(p) {
			points[p] = at.Point
		}
	}
	return points
}
