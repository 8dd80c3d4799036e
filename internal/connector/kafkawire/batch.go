package kafkawire

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A record batch starts like this, in every format:
//
//	0             8        12             16      17    21
//	| base offset | length | leader epoch | magic | CRC | what the CRC covers…
const (
	lengthAt  = 8
	lengthEnd = 12
	magicAt   = 16
	coveredAt = 21
)

// Bits of a batch's attributes.
const (
	codecBits        = 0b111
	logAppendTimeBit = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A batch is a record batch whose header has been read, but not yet verified.
type batch struct {
	kmsg.RecordBatch
	raw    []byte
	hidden bool // The batch is a transaction marker, or its transaction was aborted.
}

// end returns the offset after the batch. Compaction keeps it as it was, even
// when it removes the last record or all of them.
func (b *batch) end() int64 { return b.FirstOffset + int64(b.LastOffsetDelta) + 1 }

// count returns the most records that b can yield from one offset up to another.
func (b *batch) count(from, until int64) int64 {
	if b.hidden {
		return 0
	}
	return max(0, min(int64(b.NumRecords), min(until, b.end())-max(from, b.FirstOffset)))
}

func (b *batch) is(bit int16) bool { return b.Attributes&bit != 0 }

func (b *batch) verify() error {
	if crc32.Checksum(b.raw[coveredAt:], castagnoli) != uint32(b.CRC) {
		return corrupt("its checksum does not match")
	}
	return nil
}

// read reads the header of the first batch in data. It reports false if data
// holds no whole batch, which is how a broker ends a full reply.
func (b *batch) read(data []byte) (bool, error) {
	if len(data) <= magicAt {
		return false, nil
	}
	switch magic := data[magicAt]; {
	case magic < 2:
		return false, fmt.Errorf("it is in message format %d, from before Kafka 0.11; copy the topic to a new one to convert it", magic)
	case magic > 2:
		return false, corrupt("its format is unknown")
	}
	size := lengthEnd + int64(int32(binary.BigEndian.Uint32(data[lengthAt:])))
	if size > int64(len(data)) {
		return false, nil
	}
	b.raw = data[:max(size, 0)]
	if b.ReadFrom(b.raw) != nil || b.LastOffsetDelta < 0 || b.NumRecords < 0 || b.FirstOffset > math.MaxInt64/2 {
		return false, corrupt("its header makes no sense")
	}
	return true, nil
}

// readBatches returns the whole batches of f that reach offset from or beyond.
func (f Fetched) readBatches(p Partition, from int64) ([]batch, error) {
	var batches []batch
	aborts := newAborts(f.aborted)
	for data, previousEnd := f.batches, int64(0); ; {
		var b batch
		whole, err := b.read(data)
		switch {
		case !whole && err == nil:
			return batches, nil
		case err == nil && b.FirstOffset < previousEnd:
			err = corrupt("its offsets run backwards")
		case err == nil && b.end() <= from:
			// No span will hold this batch, so it is verified here: its end offset may be what is
			// damaged.
			err = b.verify()
		case err == nil:
			b.hidden = aborts.hide(&b)
			batches = append(batches, b)
		}
		if err != nil {
			return nil, batchError(p, max(from, previousEnd), err)
		}
		data, previousEnd = data[len(b.raw):], b.end()
	}
}

// An aborts tracks the aborted transactions through the batches of one response. The broker says
// where each one starts, and it ends at its producer's next transaction marker.
type aborts struct {
	ahead []kmsg.FetchResponseTopicPartitionAbortedTransaction
	open  map[int64]bool // The key is a producer id.
}

func newAborts(listed []kmsg.FetchResponseTopicPartitionAbortedTransaction) aborts {
	byStart := func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	}
	return aborts{ahead: slices.SortedFunc(slices.Values(listed), byStart), open: map[int64]bool{}}
}

// hide reports whether consumers must not see b. It must be called with every batch, in order.
func (a *aborts) hide(b *batch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset < b.end() {
		a.open[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
	if b.is(controlBit) {
		delete(a.open, b.ProducerID)
		return true
	}
	return b.is(transactionalBit) && a.open[b.ProducerID]
}

// ErrCorrupt is wrapped by the error for a damaged record batch.
var ErrCorrupt = errors.New("it is corrupt")

func corrupt(how string) error { return fmt.Errorf("%w: %s", ErrCorrupt, how) }

func batchError(p Partition, offset int64, err error) error {
	return fmt.Errorf("partition %s: cannot read the record batch at offset %d: %w", p, offset, err)
}
