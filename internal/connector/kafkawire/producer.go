package kafkawire

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const (
	allReplicas = -1
	// produceBytes is the size after which a request takes no further batch.
	produceBytes = 8 << 20
)

// A Producer commits transactions, one at a time. After any error it must be replaced with a new
// one, which completes or aborts the transaction and fences the old one's late requests.
type Producer struct {
	client    *Client
	name      string
	id        int64
	epoch     int16
	sequences map[Partition]int32
}

// NewProducer fences every earlier producer with that transactional id. It
// returns once their last transaction has been committed or aborted in all of
// its partitions. The broker aborts a transaction that outlasts timeout.
func (c *Client) NewProducer(ctx context.Context, name string, timeout time.Duration) (*Producer, error) {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID = &name
	req.TransactionTimeoutMillis = int32(min(timeout.Milliseconds(), math.MaxInt32))
	p := &Producer{client: c, name: name, sequences: map[Partition]int32{}}
	err := coordinate(ctx, c, transactions(name), req, func(resp *kmsg.InitProducerIDResponse) error {
		p.id, p.epoch = resp.ProducerID, resp.ProducerEpoch
		return errorFor(resp.ErrorCode)
	})
	return p, err
}

// Commit writes txn in one transaction. After an error the outcome is unknown,
// unless the error is [Fenced].
func (p *Producer) Commit(ctx context.Context, layout Layout, txn *Transaction) error {
	led, err := layout.byLeader(maps.Keys(txn.builders))
	if err != nil {
		return err
	}
	if err := p.addPartitions(ctx, txn); err != nil {
		return err
	}
	senders, sending := errgroup.WithContext(ctx)
	for leader, partitions := range led {
		queue := p.number(txn, partitions)
		senders.Go(func() error { return p.send(sending, leader, txn.codec, queue) })
	}
	if err := senders.Wait(); err != nil {
		return err
	}
	// EndTxn is sent only once, because a second attempt could be fenced although the first had
	// committed.
	req := &kmsg.EndTxnRequest{TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: true}
	return coordinateOnce(ctx, p.client, transactions(p.name), req, func(resp *kmsg.EndTxnResponse) error {
		return errorFor(resp.ErrorCode)
	})
}

// addPartitions begins a transaction over the partitions of txn.
func (p *Producer) addPartitions(ctx context.Context, txn *Transaction) error {
	req := &kmsg.AddPartitionsToTxnRequest{TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch}
	for topic, indexes := range byTopic(maps.Keys(txn.builders), func(p Partition) int32 { return p.Index }) {
		req.Topics = append(req.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: indexes})
	}
	return coordinate(ctx, p.client, transactions(p.name), req, func(resp *kmsg.AddPartitionsToTxnResponse) error {
		// kafka-go misnames this code, which is OPERATION_NOT_ATTEMPTED: another partition was
		// refused.
		const notAttempted = int16(kafkago.BrokerAuthorizationFailed)
		for _, topic := range resp.Topics {
			for _, answer := range topic.Partitions {
				if answer.ErrorCode != 0 && answer.ErrorCode != notAttempted {
					return errorIn(Partition{topic.Topic, answer.Partition}, answer.ErrorCode)
				}
			}
		}
		return nil
	})
}

// A partitionQueue holds the record batches that remain to be sent to one partition.
type partitionQueue struct {
	to       Partition
	builders []*batchBuilder
	sequence int32 // The sequence number of the first record.
}

// after returns the sequence number that follows a record batch. Sequence numbers wrap to zero.
func after(sequence int32, builder *batchBuilder) int32 {
	return (sequence + builder.count) & math.MaxInt32
}

func (p *Producer) number(txn *Transaction, partitions []Partition) (queue []partitionQueue) {
	for _, to := range partitions {
		queue = append(queue, partitionQueue{to, txn.builders[to], p.sequences[to]})
		for _, builder := range txn.builders[to] {
			p.sequences[to] = after(p.sequences[to], builder)
		}
	}
	return queue
}

// send produces all the queued record batches of one leader. A produce request can hold only one
// record batch for each partition.
func (p *Producer) send(ctx context.Context, leader string, codec Codec, queue []partitionQueue) error {
	for len(queue) > 0 {
		batches, size := map[Partition][]byte{}, 0
		for len(queue) > 0 && size < produceBytes && batches[queue[0].to] == nil {
			next := queue[0]
			builder := next.builders[0]
			batches[next.to] = builder.finish(codec, p.id, p.epoch, next.sequence)
			size = size + len(batches[next.to])
			queue = queue[1:]
			if len(next.builders) > 1 {
				queue = append(queue, partitionQueue{next.to, next.builders[1:], after(next.sequence, builder)})
			}
		}
		if err := p.produce(ctx, leader, batches); err != nil {
			return err
		}
	}
	return nil
}

func (p *Producer) produce(ctx context.Context, leader string, batches map[Partition][]byte) error {
	req := &kmsg.ProduceRequest{TransactionID: &p.name, Acks: allReplicas, TimeoutMillis: int32(p.client.cluster.Timeout.Milliseconds())}
	for topic, entries := range byTopic(maps.Keys(batches), func(to Partition) kmsg.ProduceRequestTopicPartition {
		return kmsg.ProduceRequestTopicPartition{Partition: to.Index, Records: batches[to]}
	}) {
		req.Topics = append(req.Topics, kmsg.ProduceRequestTopic{Topic: topic, Partitions: entries})
	}
	resp, err := call[*kmsg.ProduceResponse](ctx, p.client, leader, bulkTimeout, req)
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		for _, answer := range topic.Partitions {
			to := Partition{topic.Topic, answer.Partition}
			if err := errorFor(answer.ErrorCode); err != nil {
				return fmt.Errorf("partition %s refused %d bytes: %w", to, len(batches[to]), withDetail(err, answer.ErrorMessage))
			}
			delete(batches, to)
		}
	}
	if len(batches) > 0 {
		return fmt.Errorf("broker %s did not answer for partitions %v", leader, slices.Collect(maps.Keys(batches)))
	}
	return nil
}
