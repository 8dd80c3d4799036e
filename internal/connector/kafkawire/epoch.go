package kafkawire

import (
	"context"
	"maps"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// An EpochEnd is a leader's answer about one epoch of one partition.
type EpochEnd struct {
	Err error
	// Offset is where the epoch's records end in the leader's log, or -1 if the
	// leader cannot say. A reader that is past it has read records which the log
	// no longer has.
	Offset int64
}

// EpochEnds asks a broker where an epoch ends in each of some partitions that it leads.
func (c *Client) EpochEnds(ctx context.Context, broker string, layout Layout, epochs map[Partition]int32) (map[Partition]EpochEnd, error) {
	req := kmsg.NewPtrOffsetForLeaderEpochRequest()
	req.ReplicaID = -1 // The request is from a consumer, not a replica.
	for topic, entries := range byTopic(maps.Keys(epochs), func(p Partition) kmsg.OffsetForLeaderEpochRequestTopicPartition {
		return kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: p.Index, CurrentLeaderEpoch: layout[p].Epoch, LeaderEpoch: epochs[p]}
	}) {
		req.Topics = append(req.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic, Partitions: entries})
	}
	resp, err := call[*kmsg.OffsetForLeaderEpochResponse](ctx, c, broker, c.cluster.Timeout, req)
	if err != nil {
		return nil, err
	}
	ends := map[Partition]EpochEnd{}
	for _, topic := range resp.Topics {
		for _, answer := range topic.Partitions {
			p := Partition{topic.Topic, answer.Partition}
			ends[p] = EpochEnd{errorIn(p, answer.ErrorCode), answer.EndOffset}
		}
	}
	return ends, nil
}
