package kafkawire

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Transaction holds the records to produce in one transaction, cut into record batches.
type Transaction struct {
	codec      Codec
	batchBytes int
	builders   map[Partition][]*batchBuilder
	scratch    []byte
}

// NewTransaction returns an empty transaction. Each of its record batches holds at most batchBytes
// before compression, unless a single record is larger.
func NewTransaction(codec Codec, batchBytes int) *Transaction {
	return &Transaction{codec: codec, batchBytes: batchBytes, builders: map[Partition][]*batchBuilder{}}
}

// Add copies a record, which must have a Time, to the end of its partition.
func (t *Transaction) Add(r *Record) {
	p := Partition{r.Topic, int32(r.Partition)}
	builders := t.builders[p]
	t.scratch = appendContent(t.scratch[:0], r)
	if len(builders) == 0 || batchHeader+len(builders[len(builders)-1].records)+recordHeader+len(t.scratch) > t.batchBytes {
		builders = append(builders, new(batchBuilder))
		t.builders[p] = builders
	}
	builders[len(builders)-1].add(r.Time.UnixMilli(), t.scratch)
}

// These are the size of a record batch's header, and the most bytes that precede a record's key.
const (
	batchHeader  = 61
	recordHeader = 1 + binary.MaxVarintLen64 + 2*binary.MaxVarintLen32
)

func appendContent(data []byte, r *Record) []byte {
	data = appendNullable(appendNullable(data, r.Key), r.Value)
	data = binary.AppendVarint(data, int64(len(r.Headers)))
	for _, header := range r.Headers {
		data = append(binary.AppendVarint(data, int64(len(header.Key))), header.Key...)
		data = appendNullable(data, header.Value)
	}
	return data
}

func appendNullable(data, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(data, -1)
	}
	return append(binary.AppendVarint(data, int64(len(field))), field...)
}

// A batchBuilder collects the records of a record batch that has no producer id yet, and is not yet
// compressed.
type batchBuilder struct {
	records       []byte
	count         int32
	first, newest int64 // The first and the greatest timestamp.
}

func (b *batchBuilder) add(millis int64, content []byte) {
	if b.count == 0 {
		b.first, b.newest = millis, millis
	}
	head := make([]byte, 1, recordHeader) // Attributes, of which none is defined.
	head = binary.AppendVarint(binary.AppendVarint(head, millis-b.first), int64(b.count))
	b.records = binary.AppendVarint(b.records, int64(len(head)+len(content)))
	b.records = append(append(b.records, head...), content...)
	b.count++
	b.newest = max(b.newest, millis)
}

// finish compresses the records, and encodes them as a record batch of a producer's transaction.
func (b *batchBuilder) finish(codec Codec, producer int64, epoch int16, sequence int32) []byte {
	return encodeBatch(kmsg.RecordBatch{
		PartitionLeaderEpoch: NoEpoch,
		Attributes:           transactionalBit | int16(codec),
		LastOffsetDelta:      b.count - 1,
		FirstTimestamp:       b.first,
		MaxTimestamp:         b.newest,
		ProducerID:           producer,
		ProducerEpoch:        epoch,
		FirstSequence:        sequence,
		NumRecords:           b.count,
		Records:              compress(codec, b.records),
	})
}

// encodeBatch encodes b, and fills in its length and checksum.
func encodeBatch(b kmsg.RecordBatch) []byte {
	b.Magic = 2
	raw := b.AppendTo(make([]byte, 0, batchHeader+len(b.Records)))
	binary.BigEndian.PutUint32(raw[lengthAt:], uint32(len(raw)-lengthEnd))
	binary.BigEndian.PutUint32(raw[magicAt+1:], crc32.Checksum(raw[coveredAt:], castagnoli))
	return raw
}
