package kafkawire

import (
	"slices"
	"sync/atomic"
)

const (
	// DefaultMaxBatchBytes is a generous [Decoder.MaxBatchBytes].
	DefaultMaxBatchBytes = 128 << 20
	// spanBytes is the size after which a span takes no further batch.
	spanBytes = 256 << 10
	// firstRatio is the compression ratio that is assumed until a batch has been decompressed.
	firstRatio = 8
)

// A Decoder turns the fetch responses for one partition into records, in two steps. Split is cheap,
// and must see each response whole. Decode is costly, and may run on many goroutines at once.
type Decoder struct {
	Partition Partition
	// MaxBatchBytes is the most that one compressed batch may expand to.
	MaxBatchBytes int
	// MaxRecords, unless it is zero, is the most records to take from one response.
	MaxRecords int64

	ratio atomic.Int64 // How far the latest compressed batch expanded, rounded up.
}

// A Span is a run of whole record batches, not yet checked or decompressed. It
// covers the offsets from From up to Until, some or all of which may be unused.
type Span struct {
	From, Until int64
	// Size estimates the bytes that the span's records keep alive.
	Size int
	// Records is how many records the span has. It is exact, unless compaction has left fewer.
	Records int64
	// Epoch is that of the leader which wrote the span's last batch.
	Epoch int32

	batches []batch
}

// Slice returns the part of s from one offset up to another.
func (s Span) Slice(from, until int64) Span {
	s.From, s.Until = from, until
	s.batches = slices.DeleteFunc(slices.Clone(s.batches), func(b batch) bool { return b.end() <= from || b.FirstOffset >= until })
	return s
}

// Split cuts a reply to a fetch at offset from into consecutive spans, of which
// the first starts at from and the last ends no later than until.
func (d *Decoder) Split(f Fetched, from, until int64) ([]Span, error) {
	if f.Err != nil {
		return nil, f.Err
	}
	batches, err := f.readBatches(d.Partition, from)
	if err != nil {
		return nil, err
	}
	if d.MaxRecords > 0 {
		until = reach(batches, from, until, d.MaxRecords)
	}
	var spans []Span
	for len(batches) > 0 && from < until {
		span, n := Span{From: from, Until: from}, 0
		for ; n < len(batches) && span.Size < spanBytes && span.Until < until; n++ {
			span.Size += d.estimate(&batches[n])
			span.Records += batches[n].count(from, until)
			span.Until = min(batches[n].end(), until)
			span.Epoch = batches[n].PartitionLeaderEpoch
		}
		span.batches, batches = batches[:n], batches[n:]
		from = span.Until
		spans = append(spans, span)
	}
	return spans, nil
}

// reach lowers until so that at most n records lie before it.
func reach(batches []batch, from, until, n int64) int64 {
	for i := range batches {
		count := batches[i].count(from, until)
		if count > n {
			return max(from, batches[i].FirstOffset) + n
		}
		n -= count
	}
	return until
}

func (d *Decoder) estimate(b *batch) int {
	if !b.is(codecBits) || b.hidden {
		return len(b.raw)
	}
	ratio := d.ratio.Load()
	if ratio == 0 {
		ratio = firstRatio
	}
	return len(b.raw) + int(min(ratio*int64(len(b.Records)), int64(d.MaxBatchBytes)))
}

// Decode passes the committed records of span to yield, in order. It reuses the
// Record, but nothing that the Record points to.
func (d *Decoder) Decode(span Span, yield func(*Record)) error {
	r := recordReader{span: span, yield: yield}
	r.record.Topic, r.record.Partition = d.Partition.Topic, int(d.Partition.Index)
	for i := range span.batches {
		b := &span.batches[i]
		if err := d.decodeBatch(b, &r); err != nil {
			return batchError(d.Partition, b.FirstOffset, err)
		}
	}
	return nil
}

func (d *Decoder) decodeBatch(b *batch, r *recordReader) error {
	// Hidden batches are verified too, since damage may be what made them look hidden.
	if err := b.verify(); err != nil || b.hidden {
		return err
	}
	data := b.Records
	if b.is(codecBits) && len(data) > 0 {
		var err error
		if data, err = decompress(Codec(b.Attributes&codecBits), data, d.MaxBatchBytes); err != nil {
			return err
		}
		d.ratio.Store(int64(len(data)/len(b.Records) + 1))
	}
	return r.readAll(b, data)
}
