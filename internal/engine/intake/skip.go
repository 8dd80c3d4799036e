package intake

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/terminal"
)

// span returns the offsets of a task's records. It has no partition if nothing
// will ever read them again.
func (t *task) span() checkpoint.Skip {
	if t.tag != 0 {
		return checkpoint.Skip{Partition: checkpoint.SavedBlock(t.tag), Until: math.MaxInt32}
	}
	return checkpoint.Skip{Partition: cmp.Or(t.Origin, t.Range.Partition), From: t.Range.From.Offset, Until: t.Range.Until.Offset}
}

// decode runs a task's records, except for those that its source is to skip.
func (t *task) decode(lane *worker.Lane) (outcome Outcome, err error) {
	if t.Run == nil || lane.Err() != nil {
		return outcome, nil
	}
	err = lane.Run(t.source.Site, t.order, func() { lane.Abort(t.source.failed(t.runPart(lane, t.span(), &outcome))) })
	return outcome, t.blame(lane, err)
}

// runPart runs the records at some of the task's offsets.
func (t *task) runPart(lane *worker.Lane, part checkpoint.Skip, outcome *Outcome) error {
	span := t.span()
	if part.From >= part.Until && part != span {
		return nil
	}
	for _, skip := range t.source.skips {
		from, until := max(skip.From, part.From), min(skip.Until, part.Until)
		if skip.Partition != part.Partition || from >= until {
			continue
		}
		before, after := part, part
		before.Until, after.From = from, until
		if err := t.runPart(lane, before, outcome); err != nil {
			return err
		}
		t.source.Drop("skipped input, as `weir skip` asked", fmt.Errorf("partition %q, offsets %d to %d", part.Partition, from, until-1))
		return t.runPart(lane, after, outcome)
	}
	switch {
	case part == span:
		return t.Run(lane, outcome)
	case t.Slice == nil:
		return fmt.Errorf("it cannot skip part of a block; to skip all of this one, run %s", skipCommand(t.source, span))
	}
	return t.Slice(part.From, part.Until)(lane, outcome)
}

// blame adds to a task's crash the record that caused it. It finds that by
// running halves of the block again, which is harmless as the round has failed.
func (t *task) blame(lane *worker.Lane, err error) error {
	if !worker.Panicked(err) || t.span().Partition == "" {
		return err
	}
	t.source.dropped.freeze()
	span := t.span()
	crashes := func(part checkpoint.Skip) bool {
		lane.Restart()
		return worker.Panicked(worker.Catch(func() error { return t.runPart(lane, part, new(Outcome)) }))
	}
	for t.Slice != nil && span.Until-span.From > 1 {
		first, second := span, span
		first.Until = span.From + (span.Until-span.From)/2
		second.From = first.Until
		if crashes(first) {
			span = first
		} else if crashes(second) {
			span = second
		} else { // No record causes it alone.
			break
		}
	}
	lane.Abort(err)
	if t.source.Durable {
		err = fmt.Errorf("%w\nfix the code, or pass over that input with %s", err, skipCommand(t.source, span))
	}
	return fmt.Errorf("reading %q, partition %q, offset %s: %w", t.source.Name, span.Partition, offsets(span), err)
}

func offsets(span checkpoint.Skip) string {
	if span.Until-span.From <= 1 {
		return fmt.Sprint(span.From)
	}
	return fmt.Sprintf("%d-%d", span.From, span.Until-1)
}

func skipCommand(source *Receiver, span checkpoint.Skip) string {
	return fmt.Sprintf("`weir skip --source %s --partition %s --offset %s`", terminal.Quote(source.Name), terminal.Quote(span.Partition), offsets(span))
}
