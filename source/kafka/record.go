package kafka

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// A Record is one entry of a topic. Its bytes stay valid for ever, and must not
// be changed once [Value] has made a string of them.
type Record struct {
	Topic     string
	Partition int
	Offset    int64
	// Key is nil if it is null, which differs from empty.
	Key []byte
	// Value is nil if it is null, as in a tombstone.
	Value []byte
	// Headers are in the producer's order, and a key may repeat.
	Headers []Header
	// Time is the producer's timestamp, or the broker's in a topic set to
	// LogAppendTime. It is zero if there is none.
	Time time.Time
}

// A Header is one of a record's headers. Its Value is nil if it is null.
type Header = struct {
	Key   string
	Value []byte
}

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
	if r.Value == nil {
		return value, errors.New("its value is null")
	}
	if id, framed := schemaID(r.Value); framed {
		return value, fmt.Errorf("its value is not plain JSON, but is in Confluent schema registry's framing: a zero byte, then schema id %d; "+
			"decode Value[5:] in that schema's format, which may be Avro, Protobuf or JSON", id)
	}
	err = json.Unmarshal(r.Value, &value)
	return value, err
}

// schemaID reads the header that Confluent's serializers put before a value. No
// JSON text starts with its zero byte.
func schemaID(value []byte) (id uint32, framed bool) {
	if len(value) < 5 || value[0] != 0 {
		return 0, false
	}
	return binary.BigEndian.Uint32(value[1:]), true
}
