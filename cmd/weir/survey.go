package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/connector/kafkawire"
)

type (
	partition = kafkawire.Partition
	// positions are one source's positions in Kafka partitions.
	positions map[partition]kafkawire.Position
)

// positionsOf returns a source's Kafka positions. There are none if the job has no such source.
func positionsOf(m *checkpoint.Manifest, source string) positions {
	found := positions{}
	for name, at := range cmp.Or(m.Entries[source], &checkpoint.Entry{}).Positions {
		if p, at, ok := kafkawire.ParsePosition(name, at.Offset, at.Mark); ok {
			found[p] = at
		}
	}
	return found
}

func inOrder[V any](byPartition map[partition]V) []partition {
	return slices.SortedFunc(maps.Keys(byPartition), func(a, b partition) int { return comparePartitions(a.String(), b.String()) })
}

// topicsOf returns the sorted topics in which any of the sources has a position.
func topicsOf(m *checkpoint.Manifest, sources ...string) []string {
	topics := map[string]bool{}
	for _, source := range sources {
		for p := range positionsOf(m, source) {
			topics[p.Topic] = true
		}
	}
	return slices.Sorted(maps.Keys(topics))
}

// A survey is what the brokers report about some topics. It leaves out any that do not exist.
type survey struct {
	client *kafkawire.Client // The caller must close it.
	layout kafkawire.Layout
	bounds map[partition]kafkawire.Bounds
}

func (a *app) survey(ctx context.Context, topics []string) (*survey, error) {
	client, err := a.kafka.client(a.getenv("WEIR_SASL_PASSWORD"))
	if err != nil {
		return nil, err
	}
	s := &survey{client: client}
	leaderMoved := func(err error) bool { return s.layout != nil && kafkawire.Transient(err) }
	err = client.RetryWhile(ctx, leaderMoved, func() (err error) {
		if s.layout, err = client.Matching(ctx, func(topic string) bool { return slices.Contains(topics, topic) }); err == nil {
			s.bounds, err = client.Bounds(ctx, s.layout)
		}
		return err
	})
	if err != nil {
		client.Close()
	}
	return s, inFlagTerms(err)
}

func (s *survey) partitions(topic string) []partition {
	return slices.DeleteFunc(inOrder(s.layout), func(p partition) bool { return p.Topic != topic })
}

// recreated reports whether a position is in an earlier topic of the same name. It returns false
// for an old broker, which gives no topic ids to compare.
func (s *survey) recreated(p partition, at kafkawire.Position) bool {
	id := s.layout[partition{Topic: p.Topic}].TopicID.String()
	return id != "" && at.TopicID != "" && id != at.TopicID
}

// problem returns why a job could not go on from a position, or "".
func (s *survey) problem(p partition, at kafkawire.Position) string {
	switch b, exists := s.bounds[p]; {
	case s.recreated(p, at):
		return "the topic was re-created, or this is another cluster"
	case !exists:
		return "the cluster has no such partition"
	case at.Offset < b.Earliest:
		return fmt.Sprintf("out of range: the log starts at %d", b.Earliest)
	case at.Offset > b.End:
		return fmt.Sprintf("out of range: the log ends at %d", b.End)
	}
	return ""
}
