// Package source joins a job's sources to its graph. It turns their blocks into
// work for the engine's intake, saves the records that cannot be read again, and
// decides what becomes of bad ones.
package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/state"
)

// A Source is a user's source with its type erased.
type Source struct {
	Type erased.Type
	Read func(context.Context, Feed) error
	// Replay is nil unless the source can read its input again.
	Replay func(context.Context, []checkpoint.Range, Feed) error
	// Splits says that the shards of a job can share the source.
	Splits bool
}

// A Block is a stream.Block with its type erased.
type Block struct {
	Range  checkpoint.Range
	Origin string
	Size   int
	// Decode is nil if the block only moves a position.
	Decode func(ctx context.Context, scratch erased.Slice, emit flow.Consumer, reject func(BadRecord) error) error
	// Drops says that the block may have bad records, which need not stop the job.
	Drops bool
	Slice func(from, until int64) Block
}

// A Reader is a source in a graph.
type Reader struct {
	// Node has the source's records.
	Node *flow.Node

	source    Source
	plan      *intake.Source
	index     int            // among the graph's sources
	scratch   []erased.Slice // by lane
	codec     *codec.Untyped
	unsavable error // why the type has no codec
	// deadLetters is nil unless the job keeps them. Where they may have to be saved,
	// saver is the source whose write-ahead log does that.
	deadLetters *flow.Node
	saver       *Reader
}

// Add adds a source to a graph.
func Add(g *flow.Graph, site *worker.Site, source Source) *Reader {
	node := g.NewNode(site, source.Type, flow.Timing{Period: g.Interval})
	node.Sources = []string{site.Name}
	r := newReader(node, site, source)
	if source.Replay == nil && state.Durable(g.Store) {
		g.Refuse(site, r.unsavable)
	}
	if !source.Splits && !g.Shard.Alone() {
		g.Refusef(site, "shards cannot share this source, as they can Kafka: a socket or a file is on one machine; copy it to a topic, or run the job as one process")
	}
	return r
}

func newReader(node *flow.Node, site *worker.Site, source Source) *Reader {
	g := node.Graph
	r := &Reader{Node: node, source: source, index: len(g.Plan.Sources), scratch: make([]erased.Slice, g.Lanes())}
	var err error
	if r.codec, err = codec.Of(source.Type.Reflect()); err != nil {
		r.unsavable = fmt.Errorf("the source cannot replay, so the checkpoint must save its records, but %w", err)
	}
	r.plan = &intake.Source{
		Site: site, Layout: checkpoint.Layout{Kind: checkpoint.Source, Value: r.codec.Schema},
		Read: r.read, Replay: r.replay, Replays: source.Replay != nil, Recall: r.recall,
	}
	g.Plan.Sources = append(g.Plan.Sources, r.plan)
	return r
}

func (r *Reader) read(ctx context.Context, to *intake.Receiver) error {
	return r.source.Read(ctx, Feed{to, r})
}

func (r *Reader) replay(ctx context.Context, ranges []checkpoint.Range, to *intake.Receiver) error {
	if r.source.Replay == nil {
		return errors.New("the batch came from a source that can replay, and this one cannot; run the earlier source once more")
	}
	return r.source.Replay(ctx, ranges, Feed{to, r})
}

// recall returns the block of a frame that the write-ahead log saved.
func (r *Reader) recall(frame []byte, to *intake.Receiver) intake.Block {
	return Feed{to, r}.work(Block{
		Size: len(frame),
		Decode: func(_ context.Context, _ erased.Slice, emit flow.Consumer, _ func(BadRecord) error) error {
			return flow.Decode(frame, r.source.Type, r.codec.Read, emit)
		},
		Slice: func(from, until int64) Block {
			records, err := flow.DecodeAll(frame, r.source.Type, r.codec)
			if err != nil {
				return Block{Decode: func(context.Context, erased.Slice, flow.Consumer, func(BadRecord) error) error { return err }}
			}
			return blockOf(records).Slice(from, until)
		},
	})
}

// blockOf gives each record its index as its offset.
func blockOf(records erased.Slice) Block {
	return Block{
		Size: records.Weigh(),
		Decode: func(_ context.Context, _ erased.Slice, emit flow.Consumer, _ func(BadRecord) error) error {
			emit(records)
			return nil
		},
		Slice: func(from, until int64) Block {
			n := int64(records.Len())
			return blockOf(records.Sub(int(min(from, n)), int(min(until, n))))
		},
	}
}
