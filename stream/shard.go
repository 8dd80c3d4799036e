package stream

import (
	"crypto/sha256"
	"fmt"
)

// A SplitSource can be read by all the shards of a cluster at once. Each reads
// just the partitions that [Feed.Owns], and gives [Feed.Start] those of all.
type SplitSource[T any] interface {
	Replayer[T]
	// Splits reports whether this one can.
	Splits() bool
}

// A SplitSink can take a batch in parts, one from each shard of a cluster, and
// several at once. Any other sink gets whole batches, from one shard, and so does
// one that is given to [Stream.WriteWhole].
type SplitSink[T any] interface {
	Sink[T]
	// Splits reports whether this one can.
	Splits() bool
}

func splits(connector any) bool {
	split, ok := connector.(interface{ Splits() bool })
	return ok && split.Splits()
}

// signature is the same in processes whose pipelines can work together. A
// checkpoint stores it, so it must not change for a pipeline that has not.
func (j *Job) signature() string {
	plan := &j.graph.Plan
	operators := j.Operators()
	for i := range operators {
		operators[i].Place = ""
	}
	early := make([]bool, len(plan.States))
	for i, state := range plan.States {
		early[i] = state.NextUpdate != nil
	}
	sum := sha256.Sum256(fmt.Append(nil, j.config.Interval, operators, " "+plan.Claims().Describe()+" ", early, j.graph.Exchanges, plan.Assigners))
	return fmt.Sprintf("%x", sum[:8])
}
