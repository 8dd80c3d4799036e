package kafkawire

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// These limits are soft: a broker sends its first record batch whole, however large it is.
	fetchBytes     = 4 << 20
	partitionBytes = fetchBytes
	// fetchWait is how long a broker holds a fetch while it has nothing new.
	fetchWait = 500 * time.Millisecond
	// bulkTimeout is long enough for a full fetch or produce request to cross a slow link.
	bulkTimeout = time.Minute
)

// A Want asks for a partition's records from an offset on.
type Want struct {
	Partition Partition
	Route     Route
	Offset    int64
	// MaxBytes, unless it is zero, lowers the limit on the bytes to fetch from the partition.
	MaxBytes int
}

// Fetched is a broker's answer for one partition.
type Fetched struct {
	Err     error
	End     int64  // The high watermark.
	batches []byte // The last record batch may be cut short.
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
}

// Fetch reads from partitions that broker leads, up to their last stable
// offsets. The broker fills its reply in the order of wants, so a caller must
// vary that order or starve the last ones.
func (c *Client) Fetch(ctx context.Context, broker string, wants []Want) (map[Partition]Fetched, error) {
	resp, err := call[*kmsg.FetchResponse](ctx, c, broker, bulkTimeout, fetchRequest(wants))
	if err != nil {
		return nil, err
	}
	if err := errorFor(resp.ErrorCode); err != nil {
		return nil, fmt.Errorf("broker %s: %w", broker, err)
	}
	return answers(wants, resp), nil
}

func fetchRequest(wants []Want) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.MaxWaitMillis = int32(fetchWait.Milliseconds())
	req.MinBytes, req.MaxBytes = 1, fetchBytes
	req.IsolationLevel = readCommitted
	req.SessionEpoch = -1 // No session: every request stands alone.
	for i, want := range wants {
		// A topic may appear more than once in the request, which keeps the partitions in order.
		if i == 0 || want.Partition.Topic != wants[i-1].Partition.Topic {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: want.Partition.Topic, TopicID: want.Route.TopicID})
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = want.Partition.Index
		p.CurrentLeaderEpoch = want.Route.Epoch
		p.FetchOffset = want.Offset
		p.PartitionMaxBytes = int32(min(cmp.Or(want.MaxBytes, partitionBytes), partitionBytes))
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}
	return req
}

func answers(wants []Want, resp *kmsg.FetchResponse) map[Partition]Fetched {
	names := map[TopicID]string{}
	for _, want := range wants {
		names[want.Route.TopicID] = want.Partition.Topic
	}
	fetched := make(map[Partition]Fetched, len(wants))
	for _, topic := range resp.Topics {
		if topic.Topic == "" { // A reply holds either names or ids.
			topic.Topic = names[topic.TopicID]
		}
		for _, answer := range topic.Partitions {
			p := Partition{topic.Topic, answer.Partition}
			fetched[p] = Fetched{errorIn(p, answer.ErrorCode), answer.HighWatermark, answer.RecordBatches, answer.AbortedTransactions}
		}
	}
	return fetched
}
