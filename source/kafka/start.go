package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/connector/kafkawire"
)

// A Start says where to begin a topic that has no position in the checkpoint.
// The offsets that it stands for are stored before anything is read, so it
// applies once. The zero value is [Earliest].
type Start struct {
	// locate may leave partitions out, which then start at their earliest record.
	locate func(context.Context, *kafkawire.Client, kafkawire.Layout, bounds) (offsets, error)
}

type (
	bounds  = map[kafkawire.Partition]kafkawire.Bounds
	offsets = map[kafkawire.Partition]int64
)

// Earliest starts at the oldest records that Kafka still has.
func Earliest() Start { return Start{} }

// Latest starts with the records that are committed from now on.
func Latest() Start {
	return Start{func(_ context.Context, _ *kafkawire.Client, layout kafkawire.Layout, found bounds) (offsets, error) {
		ends := offsets{}
		for p := range layout {
			ends[p] = found[p].Stable
		}
		return ends, nil
	}}
}

// None stops the job with [ErrNoPosition]. It guards a job that has run before
// against starting from a lost or mistyped checkpoint.
func None() Start {
	return Start{func(_ context.Context, _ *kafkawire.Client, layout kafkawire.Layout, _ bounds) (offsets, error) {
		return nil, fmt.Errorf("topic %q: %w, and Config.Start is None; check the job's name and checkpoint, or choose another Start", firstTopic(layout), ErrNoPosition)
	}}
}

// At starts each partition at its first record with a timestamp of t or later,
// or at its end if it has none.
func At(t time.Time) Start {
	return Start{func(ctx context.Context, client *kafkawire.Client, layout kafkawire.Layout, found bounds) (offsets, error) {
		firsts, err := client.OffsetsAt(ctx, layout, t)
		for p, offset := range firsts {
			if offset < 0 {
				firsts[p] = found[p].Stable
			}
		}
		return firsts, err
	}}
}

// Offsets starts at the given offsets, by topic and partition. Partitions that
// it leaves out start at their earliest record.
func Offsets(byTopic map[string]map[int]int64) Start {
	return Start{func(_ context.Context, _ *kafkawire.Client, _ kafkawire.Layout, found bounds) (offsets, error) {
		given := offsets{}
		for topic, partitions := range byTopic {
			for index, offset := range partitions {
				p := kafkawire.Partition{Topic: topic, Index: int32(index)}
				if _, read := found[p]; !read || offset < 0 {
					return nil, fmt.Errorf("partition %s has offset %d in Config.Start; give only partitions that the source reads, and offsets from 0", p, offset)
				}
				given[p] = offset
			}
		}
		return given, nil
	}}
}

// Committed starts where a consumer group has got to, which is how to take over
// from Spark. Partitions that the group has no offset for start at their earliest
// record, but if that is all of them the job stops with [ErrNoPosition].
func Committed(group string) Start {
	return Start{func(ctx context.Context, client *kafkawire.Client, layout kafkawire.Layout, _ bounds) (offsets, error) {
		points, err := client.Committed(ctx, group)
		committed := offsets{}
		for p, point := range points {
			if _, read := layout[p]; read {
				committed[p] = point.Offset
			}
		}
		if err == nil && len(committed) == 0 {
			err = fmt.Errorf("topic %q: %w in group %q; check its spelling, and that its offsets have not expired", firstTopic(layout), ErrNoPosition, group)
		}
		return committed, err
	}}
}

// firstTopic returns the least topic name, so that an error names the same topic each time.
func firstTopic(layout kafkawire.Layout) (first string) {
	for p := range layout {
		first = min(cmp.Or(first, p.Topic), p.Topic)
	}
	return first
}
