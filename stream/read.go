package stream

import (
	"context"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/operator/source"
)

// Read returns the stream of a source's records. The checkpoint keeps the
// source's positions under name. A bad record stops the job or is dropped, as the
// source says; [Job.TryRead] keeps it instead.
func (j *Job) Read[T any](name string, source Source[T]) Stream[T] {
	return streamOf[T](read(j, name, source).Node)
}

func read[T any](j *Job, name string, from Source[T]) *source.Reader {
	erasedSource := source.Source{Type: erased.TypeOf[T](), Splits: splits(from)}
	erasedSource.Read = func(ctx context.Context, feed source.Feed) error {
		if a, ok := from.(Acknowledger); ok {
			onCommit(feed, a)
		}
		return from.Read(ctx, &Feed[T]{feed, j})
	}
	if replayer, ok := from.(Replayer[T]); ok {
		erasedSource.Replay = func(ctx context.Context, ranges []checkpoint.Range, feed source.Feed) error {
			return replayer.Replay(ctx, publicRanges(ranges), &Feed[T]{feed, j})
		}
	}
	return source.Add(j.graph, j.graph.NamedSite("Read", name), erasedSource)
}

func eraseBlock[T any](b Block[T]) source.Block {
	block := source.Block{Range: b.Range.stored(), Origin: b.Origin, Size: b.Size, Drops: b.TryDecode != nil && !b.Strict}
	if b.Decode != nil || b.TryDecode != nil {
		block.Decode = func(ctx context.Context, scratch erased.Slice, consume flow.Consumer, reject func(source.BadRecord) error) error {
			emit := func(chunk []T) { consume(erased.Of(chunk)) }
			if b.TryDecode == nil {
				return b.Decode(erased.As[T](scratch), emit)
			}
			return b.TryDecode(ctx, erased.As[T](scratch), emit, func(bad BadRecord) error { return reject(source.BadRecord(bad)) })
		}
	}
	if b.Slice != nil {
		block.Slice = func(from, until int64) source.Block { return eraseBlock(b.Slice(from, until)) }
	}
	return block
}

// A BadRecord is input that a source could not decode.
type BadRecord struct {
	// Partition and Offset say where it is. Input that cannot be read again may
	// give any name, such as its sender's address.
	Partition string
	Offset    int64
	// Key and Data are its bytes. Data is nil if there are none to give, as in a
	// tombstone or a line that is too long to hold.
	Key, Data []byte
	// Err says what is wrong. If the record may be dropped, it also says where, for the log.
	Err error
}

// A DeadLetter is a [BadRecord] as a job's stream carries it. Its field names are
// part of the checkpoint's format.
type DeadLetter struct {
	Source, Partition string
	Offset            int64
	Key, Data         []byte
	Cause             string
}

// TryRead is [Job.Read] with a second stream, which takes the source's bad records
// and must have a consumer. They then neither stop the job nor are dropped, and are
// output with the same guarantees as good ones.
func (j *Job) TryRead[T any](name string, source Source[T]) (records Stream[T], rejected Stream[DeadLetter]) {
	r := read(j, name, source)
	return streamOf[T](r.Node), streamOf[DeadLetter](r.KeepDeadLetters(erased.TypeOf[DeadLetter]()))
}
