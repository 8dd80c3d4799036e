package main

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/keyspace"
)

// messages are what a topic is filled with.
type messages struct {
	name        string
	partitioner kgo.Partitioner
	each        func(produce func(*kgo.Record) error) error
}

// linesOf has a message for each line of a file, spread evenly over the partitions.
func linesOf(path string) messages {
	return messages{path, kgo.RoundRobinPartitioner(), func(produce func(*kgo.Record) error) error {
		return eachLine(path, func(line string) error { return produce(kgo.StringRecord(line)) })
	}}
}

// keyedMessages has a message for each of a key space's first records, with its index as the value.
// They are partitioned by key, which spares their reader a shuffle.
func keyedMessages(space keyspace.Space, records int) messages {
	name := fmt.Sprintf("%d records of %s", records, space.Draw)
	return messages{name, kgo.StickyKeyPartitioner(nil), func(produce func(*kgo.Record) error) error {
		for i := range records {
			key := space.AppendKey(make([]byte, 0, space.Width()), space.Number(i))
			if err := produce(kgo.KeySliceRecord(key, binary.BigEndian.AppendUint32(nil, uint32(i)))); err != nil {
				return err
			}
		}
		return nil
	}}
}
