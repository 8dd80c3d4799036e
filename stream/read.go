package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/state"
)

// Read returns the stream of a source's records. The checkpoint keeps the
// source's positions under name. A bad record stops the job or is dropped, as the
// source says; [Job.TryRead] keeps it instead.
func (j *Job) Read[T any](name string, source Source[T]) Stream[T] {
	return Stream[T]{newReader(j, j.namedSite("Read", name), source).node}
}

func newReader[T any](j *Job, site *engine.Site, source Source[T]) *reader[T] {
	out := newNode[T](j, site, cadence{period: j.config.Interval})
	out.sources = []string{site.Name}
	r := addReader(out, site, source)
	_, r.erased.Replays = source.(Replayer[T])
	if !r.erased.Replays && r.unsavable != nil && state.Durable(j.config.Checkpoint) {
		j.report(site, r.unsavable)
	}
	if !splits(source) && !j.shard.Alone() {
		j.report(site, errors.New("shards cannot share this source, as they can Kafka: a socket or a file is on one machine; copy it to a topic, or run the job as one process"))
	}
	return r
}

// addReader adds a source to the graph, with its records going to out.
func addReader[T any](out *node[T], site *engine.Site, source Source[T]) *reader[T] {
	j := out.job
	r := &reader[T]{node: out, source: source, index: len(j.graph.Sources), scratch: make([][]T, j.lanes()), rejecter: rejecter{source: site.Name}}
	layout := checkpoint.Layout{Kind: checkpoint.Source}
	if r.codec, r.unsavable = codec.For[T](); r.unsavable == nil {
		layout.Value = r.codec.Schema
	} else {
		r.unsavable = fmt.Errorf("the source cannot replay, so the checkpoint must save its records, but %w", r.unsavable)
	}
	r.erased = &engine.Source{Site: site, Layout: layout, Read: r.read, Replay: r.replay, Recall: r.recall}
	j.graph.Sources = append(j.graph.Sources, r.erased)
	return r
}

// A reader joins a source to its node.
type reader[T any] struct {
	node      *node[T]
	source    Source[T]
	index     int   // among the job's sources
	scratch   [][]T // by lane
	codec     *codec.Codec[T]
	unsavable error // why there is no codec
	rejecter  rejecter
	erased    *engine.Source
}

func (r *reader[T]) read(ctx context.Context, inlet *engine.Inlet) error {
	feed := &Feed[T]{r, inlet}
	if a, ok := r.source.(Acknowledger); ok {
		feed.OnCommit(a)
	}
	return r.source.Read(ctx, feed)
}

func (r *reader[T]) replay(ctx context.Context, ranges []checkpoint.Range, inlet *engine.Inlet) error {
	replayer, ok := r.source.(Replayer[T])
	if !ok {
		return errors.New("the batch came from a source that can replay, and this one cannot; run the earlier source once more")
	}
	return replayer.Replay(ctx, publicRanges(ranges), &Feed[T]{r, inlet})
}

func (r *reader[T]) recall(frame []byte, inlet *engine.Inlet) engine.Block {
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
	}, inlet)
}

func (r *reader[T]) erase(block Block[T], inlet *engine.Inlet) engine.Block {
	work := engine.Block{Range: block.Range.stored(), Origin: block.Origin, Size: block.Size, Drops: block.TryDecode != nil && !block.Strict}
	if block.hasRecords() {
		work.Run = func(lane *engine.Lane) error { return r.run(block, inlet, lane) }
	}
	if block.Slice != nil {
		work.Slice = func(from, until int64) func(*engine.Lane) error { return r.erase(block.Slice(from, until), inlet).Run }
	}
	return work
}

// run decodes a block on a lane.
func (r *reader[T]) run(block Block[T], inlet *engine.Inlet, lane *engine.Lane) error {
	if r.scratch[lane.Index] == nil {
		r.scratch[lane.Index] = make([]T, 0, chunkSize)
	}
	emit := r.node.emitter(lane)
	bad := rejection{rejecter: &r.rejecter, inlet: inlet, outcome: &lane.Outcome}
	err := block.decode(r.scratch[lane.Index], &bad, func(chunk []T) {
		lane.Records[r.index] += len(chunk)
		lane.Outcome.Good()
		emit(chunk)
	})
	if err == nil {
		bad.send(lane)
	}
	return err
}

func (b Block[T]) hasRecords() bool { return b.Decode != nil || b.TryDecode != nil }

func (b Block[T]) decode(scratch []T, bad *rejection, emit func([]T)) error {
	if b.TryDecode == nil {
		return b.Decode(scratch, emit)
	}
	bad.strict = b.Strict
	return b.TryDecode(bad.inlet.Context(), scratch, emit, bad.reject)
}
