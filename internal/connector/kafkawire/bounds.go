package kafkawire

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are Kafka's isolation levels, and the timestamps that stand for a log's two ends.
const (
	readUncommitted, readCommitted = 0, 1
	earliest, latest               = -2, -1
)

// Bounds are the offsets that delimit a partition.
type Bounds struct {
	Earliest int64 // The first offset that retention has kept.
	Stable   int64 // Where the oldest open transaction starts, or else End.
	End      int64 // The high watermark.
}

// Bounds returns the bounds of every partition in layout, with three requests
// to each leader.
func (c *Client) Bounds(ctx context.Context, layout Layout) (map[Partition]Bounds, error) {
	first, err := c.offsets(ctx, layout, earliest, readUncommitted)
	if err != nil {
		return nil, err
	}
	stable, err := c.offsets(ctx, layout, latest, readCommitted)
	if err != nil {
		return nil, err
	}
	end, err := c.offsets(ctx, layout, latest, readUncommitted)
	if err != nil {
		return nil, err
	}
	bounds := make(map[Partition]Bounds, len(layout))
	for p := range layout {
		bounds[p] = Bounds{first[p], stable[p], end[p]}
	}
	return bounds, nil
}

// OffsetsAt returns the offset of each partition's first committed record with a
// timestamp of t or later, or -1 if it has none.
func (c *Client) OffsetsAt(ctx context.Context, layout Layout, t time.Time) (map[Partition]int64, error) {
	return c.offsets(ctx, layout, max(t.UnixMilli(), 0), readCommitted)
}

// offsets returns the offset that timestamp stands for in each partition.
func (c *Client) offsets(ctx context.Context, layout Layout, timestamp int64, isolation int8) (map[Partition]int64, error) {
	led, err := layout.byLeader(maps.Keys(layout))
	if err != nil {
		return nil, err
	}
	offsets := make(map[Partition]int64, len(layout))
	for leader, partitions := range led {
		req := offsetsRequest(layout, partitions, timestamp, isolation)
		resp, err := call[*kmsg.ListOffsetsResponse](ctx, c, leader, c.cluster.Timeout, req)
		if err != nil {
			return nil, err
		}
		if err := collectOffsets(offsets, resp); err != nil {
			return nil, err
		}
	}
	if len(offsets) != len(layout) {
		return nil, fmt.Errorf("the brokers gave offsets for %d partitions of %d", len(offsets), len(layout))
	}
	return offsets, nil
}

func offsetsRequest(layout Layout, partitions []Partition, timestamp int64, isolation int8) *kmsg.ListOffsetsRequest {
	topics := byTopic(slices.Values(partitions), func(p Partition) kmsg.ListOffsetsRequestTopicPartition {
		return kmsg.ListOffsetsRequestTopicPartition{Partition: p.Index, CurrentLeaderEpoch: layout[p].Epoch, Timestamp: timestamp}
	})
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = isolation
	for topic, wanted := range topics {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: wanted})
	}
	return req
}

func collectOffsets(offsets map[Partition]int64, resp *kmsg.ListOffsetsResponse) error {
	for _, topic := range resp.Topics {
		for _, answer := range topic.Partitions {
			p := Partition{topic.Topic, answer.Partition}
			if err := errorIn(p, answer.ErrorCode); err != nil {
				return err
			}
			offsets[p] = answer.Offset
		}
	}
	return nil
}
