package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/state"
)

// Read returns the stream of a source's records. The checkpoint keeps the
// source's positions under name.
func (j *Job) Read[T any](name string, source Source[T]) Stream[T] {
	site := j.namedSite("Read", name)
	r := &reader[T]{node: newNode[T](j, site, cadence{period: j.config.Interval}), source: source, index: len(j.graph.Sources), scratch: make([][]T, j.lanes())}
	r.node.sources = []string{name}
	layout := checkpoint.Layout{Kind: checkpoint.Source}
	if r.codec, r.unsavable = codec.For[T](); r.unsavable == nil {
		layout.Value = r.codec.Schema
	} else {
		r.unsavable = fmt.Errorf("the source cannot replay, so the checkpoint must save its records, but %w", r.unsavable)
	}
	_, replays := source.(Replayer[T])
	if !replays && r.unsavable != nil && state.Durable(j.config.Checkpoint) {
		j.report(site, r.unsavable)
	}
	if !splits(source) && !j.shard.Alone() {
		j.report(site, errors.New("shards cannot share this source, as they can Kafka: a socket or a file is on one machine; copy it to a topic, or run the job as one process"))
	}
	erased := &engine.Source{Site: site, Layout: layout, Read: r.read, Replay: r.replay, Replays: replays, Recall: r.recall}
	if a, ok := source.(Acknowledger); ok {
		erased.Acknowledge = func(ctx context.Context, positions map[string]checkpoint.Position) error {
			return a.Acknowledge(ctx, convertPositions[Position](positions))
		}
	}
	j.graph.Sources = append(j.graph.Sources, erased)
	return Stream[T]{r.node}
}

// A reader joins a source to its node.
type reader[T any] struct {
	node      *node[T]
	source    Source[T]
	index     int   // among the job's sources
	scratch   [][]T // by lane
	codec     *codec.Codec[T]
	unsavable error // why there is no codec
}

func (r *reader[T]) read(ctx context.Context, inlet *engine.Inlet) error {
	return r.source.Read(ctx, &Feed[T]{r, inlet})
}

func (r *reader[T]) replay(ctx context.Context, ranges []checkpoint.Range, inlet *engine.Inlet) error {
	replayer, ok := r.source.(Replayer[T])
	if !ok {
		return errors.New("the batch came from a source that can replay, and this one cannot; run the earlier source once more")
	}
	return replayer.Replay(ctx, publicRanges(ranges), &Feed[T]{r, inlet})
}

func (r *reader[T]) recall(frame []byte) engine.Block {
	return r.erase(Block[T]{
		Size:   len(frame),
		Decode: func(_ []T, emit func([]T)) error { return readFrame(frame, r.codec.Read, emit) },
		Slice: func(from, until int64) Block[T] {
			records, err := readRecords(frame, r.codec)
			if err != nil {
				return Block[T]{Decode: func([]T, func([]T)) error { return err }}
			}
			return blockOf(records).Slice(from, until)
		},
	})
}

func (r *reader[T]) erase(block Block[T]) engine.Block {
	work := engine.Block{Range: block.Range.stored(), Size: block.Size}
	if block.Decode != nil {
		work.Run = func(lane *engine.Lane) error { return r.decode(lane, block.Decode) }
	}
	if block.Slice != nil {
		work.Slice = func(from, until int64) func(*engine.Lane) error { return r.erase(block.Slice(from, until)).Run }
	}
	return work
}

// decode runs a block's Decode on a lane.
func (r *reader[T]) decode(lane *engine.Lane, decode func([]T, func([]T)) error) error {
	if r.scratch[lane.Index] == nil {
		r.scratch[lane.Index] = make([]T, 0, chunkSize)
	}
	emit := r.node.emitter(lane)
	return decode(r.scratch[lane.Index], func(chunk []T) {
		lane.Records[r.index] += len(chunk)
		emit(chunk)
	})
}
