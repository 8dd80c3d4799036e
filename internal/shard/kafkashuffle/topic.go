// Package kafkashuffle keeps the inboxes of a job's shards in a Kafka topic, one
// in each partition.
package kafkashuffle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// A Topic is the shuffle of one job.
type Topic struct {
	Name   string
	shards int
	client *kafkawire.Client
}

// NewTopic returns the shuffle of a job. Each number of shards has its own.
func NewTopic(client *kafkawire.Client, job string, shards int) *Topic {
	return &Topic{kafkawire.TopicFor(kafkawire.ShufflePrefix, fmt.Sprintf("%s/%d", job, shards)), shards, client}
}

// Log implements [shuffle.Logs].
func (t *Topic) Log(s shard.Shard) shuffle.Log {
	return &log{Topic: t, inbox: kafkawire.Partition{Topic: t.Name, Index: int32(s.Index)}}
}

// A stopped job may need its last messages at any time, so nothing expires. Each
// shard deletes what it has done with.
var required = map[string]string{
	"cleanup.policy":                 "delete",
	"retention.ms":                   "-1",
	"retention.bytes":                "-1",
	"unclean.leader.election.enable": "false",
}

// Prepare creates the topic, or checks that it cannot lose a message.
func (t *Topic) Prepare(ctx context.Context) error {
	brokers, err := t.client.Brokers(ctx)
	if err != nil {
		return err
	}
	if _, err = t.client.Shape(ctx, t.Name); errors.Is(err, kafkawire.ErrNoTopic) {
		err = t.create(ctx)
	}
	if err != nil {
		return err
	}
	unborn := func(err error) bool { return errors.Is(err, kafkawire.ErrNoTopic) } // another member has just made it
	return t.client.RetryWhile(ctx, unborn, func() error { return t.check(ctx, brokers) })
}

func (t *Topic) create(ctx context.Context) error {
	settings := map[string]string{"segment.bytes": "67108864"} // only whole segments leave the disk
	maps.Copy(settings, required)
	if err := t.client.CreateTopic(ctx, t.Name, t.shards, settings); err != nil {
		return fmt.Errorf("creating the shuffle's topic %q: %w; you can create it yourself, with %d partitions and retention.ms=-1", t.Name, err, t.shards)
	}
	return nil
}

func (t *Topic) check(ctx context.Context, brokers int) error {
	shape, err := t.client.Shape(ctx, t.Name)
	if err != nil {
		return err
	}
	var m kafkawire.Mistakes
	m.Require(shape.Partitions == t.shards, "it has %d partitions, and needs %d", shape.Partitions, t.shards)
	m.Require(shape.Replicas >= min(brokers, 2), "it has one replica, and needs more now that there are %d brokers", brokers)
	for _, name := range slices.Sorted(maps.Keys(required)) {
		value, err := t.client.Setting(ctx, t.Name, name)
		if err != nil {
			return err
		}
		m.Require(strings.TrimSpace(cmp.Or(value, "false")) == required[name], "it has %s=%s, and needs %s", name, value, required[name])
	}
	if len(m) > 0 {
		return fmt.Errorf("the shuffle's topic %q could lose records; alter it, or stop the job, delete it and run `weir reshard`:\n%w", t.Name, m.Err())
	}
	return nil
}
