package source

import (
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/data/erased"
	"github.com/weirstream/weir/internal/engine/intake"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
)

// A Feed is a stream.Feed with its type erased.
type Feed struct {
	*intake.Receiver
	reader *Reader
}

// Emit adds records that cannot be read again. It does not keep the slice.
func (f Feed) Emit(records erased.Slice) error {
	for part := range records.Chunks(flow.TaskSize) {
		if err := f.EmitBlock(blockOf(erased.Slice{}.Append(part))); err != nil {
			return err
		}
	}
	return nil
}

// EmitTogether adds records to one round, even if there are none, and keeps the
// slice. It returns a channel that closes when that round is sealed.
func (f Feed) EmitTogether(records erased.Slice) (sealed <-chan struct{}, _ error) {
	blocks := []intake.Block{{}}
	for part := range records.Chunks(flow.TaskSize) {
		block, err := f.prepare(blockOf(part))
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return f.Admit(blocks...)
}

// EmitBlock adds a block, which a worker will decode.
func (f Feed) EmitBlock(block Block) error {
	work, err := f.prepare(block)
	if err == nil {
		_, err = f.Admit(work)
	}
	return err
}

// CheckSaving returns why the job could not safely keep records that have no range.
func (f Feed) CheckSaving() error {
	if f.Durable && f.reader.unsavable != nil {
		return f.reader.unsavable
	}
	return f.Receiver.CheckSaving()
}

// prepare decodes a block at once if it must go to the write-ahead log, since that
// needs the records before any operator has a chance to fail on them.
func (f Feed) prepare(block Block) (intake.Block, error) {
	if block.Decode == nil || block.Range.Partition != "" || !f.Durable {
		return f.work(block), nil
	}
	records, err := f.decodeNow(block)
	if err != nil {
		return intake.Block{}, err
	}
	w := codec.Writer{Bytes: make([]byte, 0, block.Size)}
	f.reader.codec.WriteAll(&w, records)
	work := f.work(blockOf(records))
	work.Size, work.Frame = block.Size, w.Bytes
	return work, w.Err
}

func (f Feed) decodeNow(block Block) (records erased.Slice, _ error) {
	if f.reader.unsavable != nil {
		return records, f.reader.unsavable
	}
	bad, scratch := rejects{feed: f, drops: block.Drops, outcome: new(intake.Outcome)}, erased.Make(f.reader.source.Type, 0, flow.ChunkSize)
	if err := block.Decode(f.Context(), scratch, func(chunk erased.Slice) { records = records.Append(chunk) }, bad.add); err != nil {
		return records, err
	}
	return records, bad.save()
}

// work returns a block in the form that the intake runs.
func (f Feed) work(block Block) intake.Block {
	work := intake.Block{Range: block.Range, Origin: block.Origin, Size: block.Size, Drops: block.Drops}
	if block.Decode != nil {
		work.Run = func(lane *worker.Lane, outcome *intake.Outcome) error { return f.run(&block, lane, outcome) }
	}
	if block.Slice != nil {
		work.Slice = func(from, until int64) intake.Run { return f.work(block.Slice(from, until)).Run }
	}
	return work
}

// run decodes a block on a lane.
func (f Feed) run(block *Block, lane *worker.Lane, outcome *intake.Outcome) error {
	r := f.reader
	if r.scratch[lane.Index].Cap() == 0 {
		r.scratch[lane.Index] = erased.Make(r.source.Type, 0, flow.ChunkSize)
	}
	emit, bad := r.Node.Emitter(lane), rejects{feed: f, drops: block.Drops, outcome: outcome}
	err := block.Decode(f.Context(), r.scratch[lane.Index], func(chunk erased.Slice) {
		lane.Records[r.index] += chunk.Len()
		outcome.Good()
		emit(chunk)
	}, bad.add)
	if err == nil {
		bad.send(lane)
	}
	return err
}
