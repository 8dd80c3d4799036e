package kafkawire

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// franzDecode is decodeAll, done by franz-go.
func franzDecode(t testing.TB, f Fetched, from, until int64) (records []Record, next int64) {
	opts := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: testPartition.Topic}
	reply := kmsg.FetchResponseTopicPartition{Partition: testPartition.Index, RecordBatches: f.batches, AbortedTransactions: f.aborted}
	fetched, next := kgo.ProcessFetchPartition(opts, &reply, kgo.DefaultDecompressor(), nil)
	require.NoError(t, fetched.Err)
	for _, r := range fetched.Records {
		record := Record{Topic: r.Topic, Partition: int(r.Partition), Offset: r.Offset, Key: r.Key, Value: r.Value, Time: r.Timestamp}
		for _, header := range r.Headers {
			record.Headers = append(record.Headers, Header(header))
		}
		if r.Offset < until {
			records = append(records, record)
		}
	}
	return records, min(next, until)
}

func FuzzLogsDecodeAsInFranzGo(f *testing.F) {
	for seed := range uint64(300) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		log := newRandomLog(seed)
		from := log.Int64N(log.end/2 + 1)
		until := log.oneOf(math.MaxInt64, from+log.Int64N(log.end+1))
		reply := log.fetch(from)

		got, gotNext, err := decodeAll(t, reply, from, until)
		require.NoError(t, err)
		want, wantNext := franzDecode(t, reply, from, until)
		require.Equal(t, want, got)
		require.Equal(t, wantNext, gotNext)
	})
}

func FuzzALimitOnRecordsOnlyCutsAReplyShort(f *testing.F) {
	for seed := range uint64(35) {
		f.Add(seed, uint8(seed%7))
	}
	f.Fuzz(func(t *testing.T, seed uint64, limit uint8) {
		log, d := newRandomLog(seed), newDecoder()
		d.MaxRecords = int64(limit) + 1
		from := log.Int64N(log.end/2 + 1)
		reply := log.fetch(from)
		got, next, err := decodeWith(t, d, reply, from, math.MaxInt64)
		require.NoError(t, err)
		want, end := franzDecode(t, reply, from, math.MaxInt64)
		require.LessOrEqual(t, int64(len(got)), d.MaxRecords)
		require.Equal(t, end > from, next > from, "it moves whenever it can")
		require.Equal(t, slices.DeleteFunc(want, func(r Record) bool { return r.Offset >= next }), append(want[:0:0], got...))
	})
}

func FuzzFranzGoReadsWhatALoadHolds(f *testing.F) {
	for seed := range uint64(25) {
		f.Add(seed, []byte("value"), uint16(seed*200))
	}
	f.Fuzz(func(t *testing.T, seed uint64, value []byte, batchBytes uint16) {
		log := newRandomLog(seed)
		txn := NewTransaction(log.oneOf(Uncompressed, Gzip, Snappy, LZ4, Zstd), int(batchBytes))
		want := make([]Record, 1+log.IntN(100))
		for i := range want {
			want[i] = Record{
				Topic: testPartition.Topic, Partition: int(testPartition.Index), Offset: int64(i),
				Key: log.bytes(), Value: log.oneOf(value, log.bytes()), Time: time.UnixMilli(log.Int64N(2e12)),
				Headers: log.oneOf(nil, []Header{{Key: "键", Value: log.bytes()}, {}}),
			}
			txn.Add(&want[i])
		}
		var reply Fetched
		var offset int32
		for _, d := range txn.builders[testPartition] {
			require.True(t, d.count == 1 || batchHeader+len(d.records) <= int(batchBytes))
			raw := d.finish(txn.codec, 1, 0, offset)
			binary.BigEndian.PutUint64(raw, uint64(offset)) // As a broker does.
			reply.batches, offset = append(reply.batches, raw...), after(offset, d)
		}
		got, _ := franzDecode(t, reply, 0, math.MaxInt64)
		require.Equal(t, want, got)
	})
}

func TestSequenceNumbersWrap(t *testing.T) {
	assert.EqualValues(t, 1, after(math.MaxInt32-1, &batchBuilder{count: 3}))
}

// The checksum is made to fit, so that the mutations reach the records.
func FuzzAcceptedRecordsAreFranzGos(f *testing.F) {
	log := newRandomLog(1)
	for _, p := range packings {
		record := kmsg.Record{Key: []byte("k"), Value: []byte("value"), Headers: []kmsg.Header{{Key: "h"}}}
		f.Add(p.pack(encodeRecords(record, kmsg.Record{OffsetDelta: 2})), uint8(p.codec), uint8(2))
		f.Add(p.pack(encodeRecords(log.record(0))), uint8(p.codec), uint8(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, codec, count uint8) {
		reply := Fetched{batches: encodeBatch(kmsg.RecordBatch{
			LastOffsetDelta: 99, Attributes: int16(codec & codecBits), NumRecords: int32(count), Records: data,
		})}
		got, _, err := decodeAll(t, reply, 0, 100)
		if err != nil || len(got) == 0 {
			return
		}
		want, _ := franzDecode(t, reply, 0, 100)
		require.Len(t, want, len(got))
		for i := range want {
			want[i].Time = got[i].Time // franz-go's overflows after the year 2262.
		}
		require.Equal(t, want, got)
	})
}

func FuzzAnyReplyDecodesOrFails(f *testing.F) {
	f.Add(slices.Concat(plainBatch(packings[0], 0, 2, kmsg.Record{}), plainBatch(packings[1], 2, 2, kmsg.Record{})))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, next, err := decodeAll(t, Fetched{batches: data}, 1, math.MaxInt64)
		if err != nil {
			require.ErrorContains(t, err, "partition words/3: cannot read the record batch at offset")
		}
		for _, r := range records {
			require.True(t, 1 <= r.Offset && r.Offset < next)
		}
	})
}

func TestEveryFlippedBitUnderTheChecksumIsCaught(t *testing.T) {
	good := plainBatch(packings[0], 0, 5, kmsg.Record{Value: []byte("good")})
	second := plainBatch(packings[0], 5, 2, kmsg.Record{Value: []byte("bad")})
	for bit := magicAt * 8; bit < len(second)*8; bit++ {
		damaged := bytes.Clone(second)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, _, err := decodeAll(t, Fetched{batches: slices.Concat(good, damaged)}, 0, math.MaxInt64)
		require.ErrorContains(t, err, "partition words/3: cannot read the record batch at offset 5", "bit %d", bit)
	}
}

func TestMalformedBatchesAreRefused(t *testing.T) {
	one, two := encodeRecords(kmsg.Record{}), encodeRecords(kmsg.Record{}, kmsg.Record{OffsetDelta: 1})
	cases := map[string][]byte{
		"a record is malformed":             encodeBatch(kmsg.RecordBatch{LastOffsetDelta: 1, NumRecords: 2, Records: one}),
		"more records than it declares":     encodeBatch(kmsg.RecordBatch{LastOffsetDelta: 1, NumRecords: 1, Records: two}),
		"a record's offset is out of place": encodeBatch(kmsg.RecordBatch{NumRecords: 2, Records: two}),
		"number 7, is unknown":              encodeBatch(kmsg.RecordBatch{NumRecords: 1, Records: one, Attributes: 7}),
		"its header makes no sense":         encodeBatch(kmsg.RecordBatch{LastOffsetDelta: -1}),
		"its offsets run backwards":         bytes.Repeat(encodeBatch(kmsg.RecordBatch{}), 2),
	}
	for want, batches := range cases {
		_, _, err := decodeAll(t, Fetched{batches: batches}, 0, math.MaxInt64)
		assert.ErrorIs(t, err, ErrCorrupt)
		assert.ErrorContains(t, err, want)
	}
}

func TestOldMessageFormatsAreRefused(t *testing.T) {
	message := kmsg.MessageV1{Magic: 1, Value: []byte("old")}
	_, _, err := decodeAll(t, Fetched{batches: message.AppendTo(nil)}, 0, math.MaxInt64)
	assert.ErrorContains(t, err, "message format 1, from before Kafka 0.11")
}

func TestExpansionStopsAtTheLimit(t *testing.T) {
	const size = 300_000
	for _, p := range packings[1:] {
		t.Run(p.name, func(t *testing.T) {
			packed := p.pack(make([]byte, size))
			_, err := decompress(p.codec, packed, size-1)
			assert.ErrorIs(t, err, ErrTooLarge)
			_, err = decompress(p.codec, packed, 1000)
			assert.ErrorIs(t, err, ErrTooLarge)

			expanded, err := decompress(p.codec, packed, size)
			require.NoError(t, err)
			assert.Equal(t, make([]byte, size), expanded)
		})
	}
}

func TestARecordWithoutATimestampHasTheZeroTime(t *testing.T) {
	reply := Fetched{batches: encode(kmsg.RecordBatch{FirstTimestamp: -1}, packings[0], kmsg.Record{})}
	records, _, err := decodeAll(t, reply, 0, 1)
	require.NoError(t, err)
	assert.Equal(t, time.Time{}, records[0].Time)
}

func TestAppendingToAKeyLeavesTheValueAlone(t *testing.T) {
	reply := Fetched{batches: plainBatch(packings[0], 0, 1, kmsg.Record{Key: []byte("k"), Value: []byte("value")})}
	records, _, err := decodeAll(t, reply, 0, 1)
	require.NoError(t, err)
	assert.Equal(t, "kxxx", string(append(records[0].Key, "xxx"...)))
	assert.Equal(t, "value", string(records[0].Value))
}

// largeReply holds 20,000 records of 100 bytes, each with a header.
func largeReply(p packing) (f Fetched) {
	record := kmsg.Record{Value: make([]byte, 100), Headers: []kmsg.Header{{Key: "trace", Value: []byte("1")}}}
	for first := int64(0); first < 20_000; first += 500 {
		f.batches = append(f.batches, plainBatch(p, first, 500, record)...)
	}
	return f
}

func countRecords(t testing.TB, d *Decoder, f Fetched) (n int) {
	spans, err := d.Split(f, 0, math.MaxInt64)
	require.NoError(t, err)
	for _, span := range spans {
		require.NoError(t, d.Decode(span, func(*Record) { n++ }))
	}
	return n
}

func TestSpansAreSizedByWhatTheyExpandTo(t *testing.T) {
	for _, p := range packings {
		t.Run(p.name, func(t *testing.T) {
			d, reply := newDecoder(), largeReply(p)
			countRecords(t, d, reply) // Teaches d the ratio.
			spans, err := d.Split(reply, 0, math.MaxInt64)
			require.NoError(t, err)

			total := 0
			for _, span := range spans {
				assert.Less(t, span.Size, 2*spanBytes)
				total += span.Size
			}
			assert.InEpsilon(t, len(largeReply(packings[0]).batches), total, 0.25)
		})
	}
}

func TestDecodingAllocatesByTheBatchNotTheRecord(t *testing.T) {
	d, reply := newDecoder(), largeReply(packings[0])
	allocations := testing.AllocsPerRun(3, func() { require.Equal(t, 20_000, countRecords(t, d, reply)) })
	assert.Less(t, allocations, 200.0)
}

func BenchmarkDecode(b *testing.B) {
	for _, p := range packings {
		b.Run(p.name, func(b *testing.B) {
			d, reply, records := newDecoder(), largeReply(p), 0
			b.ReportAllocs()
			for b.Loop() {
				records += countRecords(b, d, reply)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(records), "ns/record")
		})
	}
}
