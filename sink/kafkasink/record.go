package kafkasink

import (
	"encoding/json"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

// A Record is one entry to write.
type Record struct {
	// Key picks the partition as Java's producer does, by its murmur2 hash.
	// Records with a nil key are spread over the partitions.
	Key []byte
	// Value is null if it is nil, which in a compacted topic deletes the key.
	Value   []byte
	Headers []kafka.Header
	// Time is the time of writing if it is zero.
	Time time.Time
}

// Value encodes a string as a record with no key.
func Value(s string) (Record, error) { return Record{Value: []byte(s)}, nil }

// JSON encodes a value as JSON, in a record with no key. Name the type, as in
// kafkasink.JSON[Order].
func JSON[T any](value T) (Record, error) {
	encoded, err := json.Marshal(value)
	return Record{Value: encoded}, err
}

// stickyBytes is how many bytes of records with no key go to one partition before the next
// partition has its turn, so that they compress well.
const stickyBytes = 16 << 10

// A partitioner picks the partitions of one batch's records.
type partitioner struct {
	indexes []int
	unkeyed int64 // The bytes of records with no key so far, from a start that differs by batch and by shard.
}

func newPartitioner(layout kafkawire.Layout, topic string, firstTurn int64) *partitioner {
	p := &partitioner{unkeyed: firstTurn * stickyBytes}
	for partition := range layout {
		if partition.Topic == topic {
			p.indexes = append(p.indexes, len(p.indexes))
		}
	}
	return p
}

func (p *partitioner) pick(r Record) int {
	if r.Key != nil {
		return kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: r.Key}, p.indexes...)
	}
	turn := uint64(p.unkeyed) / stickyBytes
	p.unkeyed += int64(len(r.Value)) + 1
	return int(turn % uint64(len(p.indexes)))
}

// An output is the records of one batch, with their type hidden behind encode.
type output struct {
	count     int
	encode    func(index int) (Record, error)
	firstTurn int64 // Picks the first partition for records with no key.
}

// pack encodes a batch's records and its new ledger as one transaction.
func (s *writer) pack(out output, swap stream.LedgerSwap, layout kafkawire.Layout) (*kafkawire.Transaction, error) {
	s.encoding.Lock()
	defer s.encoding.Unlock()
	txn := kafkawire.NewTransaction(codecs[s.config.Compression], s.config.BatchBytes)
	now := time.Now()
	partitions := newPartitioner(layout, s.config.Topic, out.firstTurn)
	if len(partitions.indexes) == 0 {
		return nil, fmt.Errorf("topic %q: %w", s.config.Topic, kafkawire.ErrNoLeader)
	}
	for i := range out.count {
		r, err := out.encode(i)
		if r.Time.IsZero() {
			r.Time = now
		}
		if err == nil && r.Time.UnixMilli() < 0 {
			err = fmt.Errorf("its time, %v, is before 1970, which Kafka does not allow", r.Time)
		}
		if err != nil {
			return nil, stream.Permanent(fmt.Errorf("record %d of %d: %w", i+1, out.count, err))
		}
		txn.Add(&kafkawire.Record{Topic: s.config.Topic, Partition: partitions.pick(r), Key: r.Key, Value: r.Value, Headers: r.Headers, Time: r.Time})
	}
	txn.Add(&kafkawire.Record{Topic: s.config.ledgerPartition(swap.Key).Topic, Key: []byte(swap.Key), Value: swap.New, Time: now})
	return txn, nil
}
