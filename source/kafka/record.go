package kafka

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// A Record is one entry of a topic. It is a struct with these fields:
//
//	Topic     string
//	Partition int
//	Offset    int64
//	Key       []byte    // nil if it is null, which differs from empty
//	Value     []byte    // nil if it is null, as in a tombstone
//	Headers   []Header  // in the producer's order; a key may repeat
//	Time      time.Time // zero if the record has no timestamp
//
// Time is the producer's timestamp, or the broker's in a topic set to LogAppendTime. The bytes
// stay valid for ever, and must not be changed once [Value] has made a string of them.
type Record kafkawire.Record

// A Header is one of a record's headers: struct{ Key string; Value []byte }. Its Value is nil if
// it is null.
type Header = kafkawire.Header

// Value decodes a record as its value, without copying or allocating. A null
// value is "".
func Value(r Record) string { return kafkawire.String(r.Value) }

// Whole decodes a record as itself.
func Whole(r Record) Record { return r }

// Time returns a record's timestamp, for Stream.EventTime.
func Time(r Record) time.Time { return r.Time }

// JSON decodes a record's value with [json.Unmarshal], for [TryRead]. Name the
// type, as in kafka.JSON[Order]. A null value is an error.
func JSON[T any](r Record) (value T, err error) {
	err = unmarshalValue(r.Value, &value)
	return value, err
}

func unmarshalValue(data []byte, into any) error {
	switch {
	case data == nil:
		return errors.New("its value is null")
	case len(data) >= 5 && data[0] == 0: // No JSON text starts with a zero byte.
		return fmt.Errorf("its value is not plain JSON, but is in Confluent schema registry's framing: a zero byte, then schema id %d; "+
			"decode Value[5:] in that schema's format, which may be Avro, Protobuf or JSON", binary.BigEndian.Uint32(data[1:]))
	}
	return json.Unmarshal(data, into)
}
