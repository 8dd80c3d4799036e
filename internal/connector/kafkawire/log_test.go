package kafkawire

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A packing is one way in which producers compress a batch.
type packing struct {
	name  string
	codec Codec
	pack  func([]byte) []byte
}

var packings = []packing{
	{"none", 0, bytes.Clone},
	{"gzip", Gzip, packWith(kgo.GzipCompression())},
	{"snappy", Snappy, packWith(kgo.SnappyCompression())},
	{"framed snappy", Snappy, func(data []byte) []byte { return xerial.Encode(nil, data) }},
	{"lz4", LZ4, packWith(kgo.Lz4Compression())},
	{"zstd", Zstd, packWith(kgo.ZstdCompression())},
}

func packWith(c kgo.CompressionCodec) func([]byte) []byte {
	compressor, err := kgo.DefaultCompressor(c)
	if err != nil {
		panic(err)
	}
	return func(data []byte) []byte {
		packed, _ := compressor.Compress(new(bytes.Buffer), data)
		return packed
	}
}

// encode lays out a batch as a broker stores it.
func encode(b kmsg.RecordBatch, p packing, records ...kmsg.Record) []byte {
	b.NumRecords = int32(len(records))
	if len(records) > 0 {
		b.Records = p.pack(encodeRecords(records...))
		b.Attributes |= int16(p.codec)
	}
	return encodeBatch(b)
}

func encodeRecords(records ...kmsg.Record) (data []byte) {
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1) // Less its own length, zero so far.
		data = r.AppendTo(data)
	}
	return data
}

// plainBatch holds n copies of record, from offset first.
func plainBatch(p packing, first int64, n int, record kmsg.Record) []byte {
	records := slices.Repeat([]kmsg.Record{record}, n)
	for i := range records {
		records[i].OffsetDelta = int32(i)
	}
	return encode(kmsg.RecordBatch{FirstOffset: first, LastOffsetDelta: int32(n - 1)}, p, records...)
}

// A randomLog has all that a real one may: interleaved transactions, markers,
// every compression, and what compaction leaves behind.
type randomLog struct {
	*rand.Rand
	batches []storedBatch
	aborted []abortedRun
	open    map[int64]int64 // Where each producer's transaction starts.
	end     int64
}

type storedBatch struct {
	end int64
	raw []byte
}

type abortedRun struct{ producer, first, marker int64 }

func newRandomLog(seed uint64) *randomLog {
	log := &randomLog{Rand: rand.New(rand.NewPCG(seed, 0)), open: map[int64]int64{}}
	for range 1 + log.IntN(30) {
		switch producer := log.Int64N(4) - 1; log.IntN(6) {
		case 0:
			log.end += log.Int64N(10) // Compaction removed whole batches.
		case 1, 2:
			log.appendMarker(producer)
		default:
			log.appendData(producer)
		}
	}
	for producer := range int64(3) {
		log.appendMarker(producer)
	}
	return log
}

func (l *randomLog) append(b kmsg.RecordBatch, p packing, records ...kmsg.Record) {
	b.FirstOffset = l.end
	l.end += int64(b.LastOffsetDelta) + 1
	l.batches = append(l.batches, storedBatch{l.end, encode(b, p, records...)})
}

// appendData appends in a transaction, unless producer is -1.
func (l *randomLog) appendData(producer int64) {
	b := kmsg.RecordBatch{ProducerID: producer, LastOffsetDelta: l.Int32N(8), FirstTimestamp: 1e12, MaxTimestamp: 2e12}
	b.Attributes = l.oneOf[int16](0, 0, logAppendTimeBit)
	if producer >= 0 {
		b.Attributes |= transactionalBit
		if _, ok := l.open[producer]; !ok {
			l.open[producer] = l.end
		}
	}
	var records []kmsg.Record
	for delta := range b.LastOffsetDelta + 1 {
		if l.IntN(4) > 0 { // Compaction took the rest.
			records = append(records, l.record(delta))
		}
	}
	l.append(b, l.oneOf(packings...), records...)
}

func (l *randomLog) record(delta int32) kmsg.Record {
	r := kmsg.Record{OffsetDelta: delta, TimestampDelta64: l.Int64N(2000) - 1000, Key: l.bytes(), Value: l.bytes()}
	for range l.IntN(3) {
		r.Headers = append(r.Headers, kmsg.Header{Key: l.oneOf("", "id", "键"), Value: l.bytes()})
	}
	if l.IntN(40) == 0 {
		r.Value = make([]byte, spanBytes/3)
	}
	return r
}

func (l *randomLog) bytes() []byte {
	return l.oneOf(nil, []byte{}, []byte(strings.Repeat("weir", l.IntN(50))))
}

func (l *randomLog) oneOf[T any](choices ...T) T { return choices[l.IntN(len(choices))] }

func (l *randomLog) appendMarker(producer int64) {
	first, ok := l.open[producer]
	if !ok {
		return
	}
	delete(l.open, producer)
	const abort, commit = 0, 1
	verdict := l.oneOf[byte](abort, commit)
	if verdict == abort {
		l.aborted = append(l.aborted, abortedRun{producer, first, l.end})
	}
	b := kmsg.RecordBatch{ProducerID: producer, Attributes: transactionalBit | controlBit}
	l.append(b, packings[0], kmsg.Record{Key: []byte{0, 0, 0, verdict}, Value: make([]byte, 6)})
}

// fetch answers as a broker would, and often cuts the reply short.
func (l *randomLog) fetch(from int64) (f Fetched) {
	for _, b := range l.batches {
		if b.end > from {
			f.batches = append(f.batches, b.raw...)
		}
	}
	f.batches = f.batches[:l.oneOf(len(f.batches), l.IntN(len(f.batches)+1))]
	for _, run := range l.aborted {
		if run.marker >= from {
			f.aborted = append(f.aborted, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: run.producer, FirstOffset: run.first})
		}
	}
	return f
}

var testPartition = Partition{"words", 3}

func newDecoder() *Decoder { return &Decoder{Partition: testPartition, MaxBatchBytes: 1 << 20} }

// decodeAll returns the records of f and the offset to fetch next.
func decodeAll(t testing.TB, f Fetched, from, until int64) (records []Record, next int64, err error) {
	return decodeWith(t, newDecoder(), f, from, until)
}

func decodeWith(t testing.TB, d *Decoder, f Fetched, from, until int64) (records []Record, next int64, err error) {
	spans, err := d.Split(f, from, until)
	for _, span := range spans {
		require.Equal(t, from, span.From, "spans must be consecutive")
		require.Greater(t, span.Until, span.From)
		if err := d.Decode(span, func(r *Record) { records = append(records, *r) }); err != nil {
			return nil, 0, err
		}
		from = span.Until
	}
	return records, from, err
}
