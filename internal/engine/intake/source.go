package intake

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
)

// A Source feeds blocks to a receiver.
type Source struct {
	*worker.Site
	Layout checkpoint.Layout
	Read   func(context.Context, *Receiver) error
	Replay func(context.Context, []checkpoint.Range, *Receiver) error
	// Replays is false for a source whose records all go to the write-ahead log.
	Replays bool
	// Recall returns the block of a frame from that log.
	Recall func(frame []byte, to *Receiver) Block
	// DeadLetters, unless it is nil, is the source whose log saves this one's dead letters.
	DeadLetters *Source
}

func (s *Source) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading %q: %w", s.Name, err)
}

// A Block is a source's unit of work.
type Block struct {
	// Range has no partition if the block cannot be read again.
	Range checkpoint.Range
	// Origin, unless it is empty, names the partition in skips.
	Origin string
	// Size is the memory that the block's records keep alive.
	Size int
	// Frame is the block's records, encoded, if the write-ahead log must save them.
	Frame []byte
	// Run is nil if the block only moves a position.
	Run Run
	// Slice, unless it is nil, returns a Run for the records at some offsets.
	Slice func(from, until int64) Run
	// Drops says that Run drops bad records, and notes them in its Outcome.
	Drops bool

	tag int64 // its frame's number in the write-ahead log, if it has one
}

// A Run decodes records and passes them down the graph.
type Run func(*worker.Lane, *Outcome) error

// ExpectBacklog is for a run that resumes, before it reads. Rounds then say whether
// any of the input that came while the job was down is still unread.
func (in *Intake) ExpectBacklog() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.backlog = true
	for _, source := range in.Receivers {
		source.Progress.SetStarting(len(source.positions) > 0)
	}
}

// Read runs the sources until all have ended. They are told to end once stop does,
// or once one of them fails.
func (in *Intake) Read(stop context.Context) error {
	for _, source := range in.Receivers { // Saved records come before any that are new.
		if err := source.recall(math.MaxInt64); err != nil {
			return source.failed(err)
		}
	}
	ctx, cancel := context.WithCancel(in.ctx)
	defer cancel()
	defer context.AfterFunc(stop, cancel)()
	group, ctx := errgroup.WithContext(ctx)
	for _, source := range in.Receivers {
		group.Go(func() error { return source.read(ctx) })
	}
	return group.Wait()
}

func (r *Receiver) read(ctx context.Context) error {
	err := worker.Catch(func() error { return r.Read(ctx, r) })
	switch stopped := ctx.Err() != nil; {
	case stopped && errors.Is(err, context.Canceled):
		return nil
	case !stopped && err == nil:
		r.Progress.End()
	}
	return r.failed(err)
}

// Replay fills the round with the input of an earlier batch, whatever the budget.
// It is called before Read.
func (in *Intake) Replay(ctx context.Context, inputs map[string]checkpoint.Input) error {
	in.expect(inputs)
	for _, source := range in.Receivers {
		if err := source.replay(ctx, inputs[source.Name]); err != nil {
			return source.failed(err)
		}
	}
	return nil
}

// expect ranks the partitions of the filling round as the inputs do, in whatever
// order their blocks then come.
func (in *Intake) expect(inputs map[string]checkpoint.Input) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.filling.repeated = true
	for source, input := range inputs {
		for _, r := range input.Ranges {
			in.filling.input(source).add(r)
		}
	}
}

func (r *Receiver) replay(ctx context.Context, input checkpoint.Input) error {
	if r.lastTag < input.LastFrame {
		r.Log.Error("the store has lost records that cannot be read again; sinks have them, but state does not")
		r.lastTag = input.LastFrame
	}
	if err := r.recall(input.LastFrame); err != nil {
		return err
	}
	ranges := slices.DeleteFunc(slices.Clone(input.Ranges), func(r checkpoint.Range) bool { return r.Forget })
	if len(ranges) > 0 {
		if err := worker.Catch(func() error { return r.Replay(ctx, ranges, r) }); err != nil {
			return err
		}
	}
	input.Advance(r.positions)
	return nil
}
