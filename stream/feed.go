package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/table"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/codec"
)

// Read returns the stream of a source's records. The checkpoint keeps the
// source's positions under name.
func (j *Job) Read[T any](name string, source Source[T]) Stream[T] {
	site := j.namedSite("Read", name)
	r := &reader[T]{node: newNode[T](j, cadence{period: j.config.Interval}), source: source, scratch: make([][]T, j.lanes())}
	layout := checkpoint.Layout{Kind: checkpoint.Source}
	if r.codec, r.unsavable = codec.For[T](); r.unsavable == nil {
		layout.Value = r.codec.Schema
	} else {
		r.unsavable = fmt.Errorf("the source cannot replay, so the checkpoint must save its records, but %w", r.unsavable)
	}
	if _, replays := source.(Replayer[T]); !replays && state.Durable(j.config.Checkpoint) {
		j.report(site, r.unsavable)
	}
	j.graph.Sources = append(j.graph.Sources, &engine.Source{Site: site, Layout: layout, Read: r.read, Replay: r.replay, Recall: r.recall})
	return Stream[T]{r.node}
}

// A reader joins a source to its node.
type reader[T any] struct {
	node      *node[T]
	source    Source[T]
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

func (r *reader[T]) recall(lane *engine.Lane, frame []byte) error {
	return r.decode(lane, func(_ []T, emit func([]T)) error { return readFrame(frame, r.codec.Read, emit) })
}

// decode runs a block's Decode on a lane.
func (r *reader[T]) decode(lane *engine.Lane, decode func([]T, func([]T)) error) error {
	if r.scratch[lane.Index] == nil {
		r.scratch[lane.Index] = make([]T, 0, chunkSize)
	}
	emit := r.node.emitter(lane)
	return decode(r.scratch[lane.Index], func(chunk []T) {
		lane.Records += len(chunk)
		emit(chunk)
	})
}

// A Feed is how a [Source] gives records to its job. It is safe for concurrent
// use.
//
// Its methods wait while the job has no room for more input. They go on
// accepting input during a graceful stop, and fail only once the run has
// failed; the source should then return.
type Feed[T any] struct {
	reader *reader[T]
	inlet  *engine.Inlet
}

// Emit adds records that cannot be read again. It does not keep the slice.
// Many records in one call cost far less than a call for each.
func (f *Feed[T]) Emit(records ...T) error {
	for part := range slices.Chunk(records, taskSize) {
		if err := f.EmitBlock(blockOf(slices.Clone(part))); err != nil {
			return err
		}
	}
	return nil
}

func blockOf[T any](records []T) Block[T] {
	return Block[T]{Size: len(records) * (table.SizeOf[T]() + guessedBytes), Decode: decoded(records)}
}

// guessedBytes is what a record is taken to refer to, when no source has said.
const guessedBytes = 64

func decoded[T any](records []T) func([]T, func([]T)) error {
	return func(_ []T, emit func([]T)) error {
		emit(records)
		return nil
	}
}

// EmitBlock adds a block, which a worker will decode.
func (f *Feed[T]) EmitBlock(block Block[T]) error {
	work, err := f.prepare(block)
	if err == nil {
		_, err = f.inlet.Admit(work)
	}
	return err
}

func (f *Feed[T]) prepare(block Block[T]) (work engine.Block, err error) {
	work = engine.Block{Range: block.Range.stored(), Size: block.Size}
	if block.Decode == nil {
		return work, nil
	}
	if block.Range.Partition == "" && f.inlet.Durable {
		work.Frame, err = f.save(&block)
	}
	work.Run = func(lane *engine.Lane) error { return f.reader.decode(lane, block.Decode) }
	return work, err
}

// save decodes a block now, since the journal needs its records before any
// operator has a chance to fail on them.
func (f *Feed[T]) save(block *Block[T]) (frame []byte, err error) {
	if f.reader.unsavable != nil {
		return nil, f.reader.unsavable
	}
	var records []T
	err = block.Decode(make([]T, 0, chunkSize), func(chunk []T) { records = append(records, chunk...) })
	if err != nil {
		return nil, err
	}
	block.Decode = decoded(records)
	w := codec.Writer{Bytes: make([]byte, 0, block.Size)}
	writeRecords(&w, f.reader.codec, records)
	return w.Bytes, w.Err
}

// Positions returns where Read resumes in each partition that the job knows.
func (f *Feed[T]) Positions() map[string]Position {
	positions := make(map[string]Position, len(f.inlet.Positions))
	for partition, position := range f.inlet.Positions {
		positions[partition] = Position(position)
	}
	return positions
}

// Forget drops the position of a partition that is gone for good.
func (f *Feed[T]) Forget(partition string) error {
	_, err := f.inlet.Admit(engine.Block{Range: checkpoint.Range{Partition: partition, Forget: true}})
	return err
}

// Once reports whether the source should stop at the end that its input had
// when Read was called.
func (f *Feed[T]) Once() bool { return f.reader.node.job.config.Once }

// Reject counts and logs a record that the source had to drop. A block's Decode
// may call it.
func (f *Feed[T]) Reject(err error) { f.inlet.Reject(err) }

// Logger returns the job's logger, with the source's name.
func (f *Feed[T]) Logger() *slog.Logger { return f.inlet.Log }

func (r Range) stored() checkpoint.Range {
	return checkpoint.Range{Partition: r.Partition, From: checkpoint.Position(r.From), Until: checkpoint.Position(r.Until)}
}

func publicRanges(stored []checkpoint.Range) (ranges []Range) {
	for _, r := range stored {
		if !r.Forget {
			ranges = append(ranges, Range{r.Partition, Position(r.From), Position(r.Until)})
		}
	}
	return ranges
}
