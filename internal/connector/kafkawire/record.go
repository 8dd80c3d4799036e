package kafkawire

import (
	"time"
	"unsafe"

	"github.com/weirstream/weir/internal/data/codec"
)

// headerSlab is how many record headers share one allocation.
const headerSlab = 256

// A Record is one entry of a log. It points into a buffer that is never reused.
type Record struct {
	Topic     string
	Partition int
	Offset    int64
	Key       []byte
	Value     []byte
	Headers   []Header
	Time      time.Time
}

// A Header is one of a record's headers.
type Header = struct {
	Key   string
	Value []byte
}

// String returns b as a string without copying it. b must never change again.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// A recordReader reads the records of one span. It stands in for kmsg.Record,
// which allocates for every header.
type recordReader struct {
	span   Span
	yield  func(*Record)
	record Record
	slab   []Header // The part of the last allocation that is still unused.
}

// readAll reads the records of b from data, which is not compressed.
func (r *recordReader) readAll(b *batch, data []byte) error {
	s := scanner{codec.Reader{Bytes: data}}
	next := b.FirstOffset
	for range b.NumRecords {
		if !r.read(b, s.take(s.varint())) {
			return corrupt("a record is malformed")
		}
		if r.record.Offset < next || r.record.Offset >= b.end() {
			return corrupt("a record's offset is out of place")
		}
		next = r.record.Offset + 1
		if r.span.From <= r.record.Offset && r.record.Offset < r.span.Until {
			r.yield(&r.record)
		}
	}
	if len(s.Bytes) > 0 {
		return corrupt("it holds more records than it declares")
	}
	return nil
}

// read fills r.record from data, and reports whether data is just one record.
func (r *recordReader) read(b *batch, data []byte) bool {
	s := scanner{codec.Reader{Bytes: data}}
	s.take(1) // Attributes, of which none is defined.
	r.record.Time = b.timeOf(s.Int())
	r.record.Offset = b.FirstOffset + s.varint()
	r.record.Key = s.nullable()
	r.record.Value = s.nullable()
	r.record.Headers = r.readHeaders(&s)
	return s.Err == nil && len(s.Bytes) == 0
}

func (r *recordReader) readHeaders(s *scanner) []Header {
	n := s.varint()
	if n == 0 {
		return nil
	}
	if n < 0 || n > int64(len(s.Bytes)/2) { // Each header takes at least two bytes.
		s.Err = errMalformed
		return nil
	}
	if n > int64(len(r.slab)) {
		r.slab = make([]Header, max(n, headerSlab))
	}
	headers := r.slab[:n:n]
	r.slab = r.slab[n:]
	for i := range headers {
		headers[i] = Header{String(s.take(s.varint())), s.nullable()}
	}
	return headers
}

// timeOf returns the time of the record with that timestamp delta, or the zero
// time if its producer gave none.
func (b *batch) timeOf(delta int64) time.Time {
	millis := b.FirstTimestamp + delta
	if b.is(logAppendTimeBit) {
		millis = b.MaxTimestamp
	}
	if millis == -1 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
