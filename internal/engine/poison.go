package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/checkpoint"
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

// runUnskipped runs a task's records, but for those that its source is to skip.
func (t *task) runUnskipped(lane *Lane) error {
	if len(t.source.skips) == 0 {
		return t.Run(lane)
	}
	return t.runPart(lane, t.span())
}

func (t *task) runPart(lane *Lane, part checkpoint.Skip) error {
	if part.From >= part.Until && part != t.span() {
		return nil
	}
	for _, skip := range t.source.skips {
		from, until := max(skip.From, part.From), min(skip.Until, part.Until)
		if skip.Partition != part.Partition || from >= until {
			continue
		}
		before, after := part, part
		before.Until, after.From = from, until
		if err := t.runPart(lane, before); err != nil {
			return err
		}
		t.source.Drop("skipped input, as `weir skip` asked", fmt.Errorf("partition %q, offsets %d to %d", part.Partition, from, until-1))
		return t.runPart(lane, after)
	}
	switch span := t.span(); {
	case part == span:
		return t.Run(lane)
	case t.Slice == nil:
		return fmt.Errorf("it cannot skip part of a block; to skip all of this one, run %s", skipCommand(t.source, span))
	}
	return t.Slice(part.From, part.Until)(lane)
}

// blame adds to a task's crash the record that caused it. It finds that by
// running halves of the block again, which is harmless as the round has failed.
func (t *task) blame(lane *Lane, err error) error {
	if !isPanic(err) || t.span().Partition == "" {
		return err
	}
	t.source.dropped.freeze()
	span := t.span()
	crashes := func(part checkpoint.Skip) bool {
		lane.restart()
		return isPanic(catch(func() error { return t.runPart(lane, part) }))
	}
	for t.Slice != nil && span.Until-span.From > 1 {
		first, second := span, span
		first.Until = span.From + (span.Until-span.From)/2
		if second.From = first.Until; crashes(first) {
			span = first
		} else if crashes(second) {
			span = second
		} else { // no record does it alone
			break
		}
	}
	lane.err = cmp.Or(lane.err, err)
	if t.source.Durable {
		err = fmt.Errorf("%w\nfix the code, or pass over that input with %s", err, skipCommand(t.source, span))
	}
	return fmt.Errorf("reading %q, partition %q, offset %s: %w", t.source.Name, span.Partition, offsets(span), err)
}

func isPanic(err error) bool {
	c, crashed := errors.AsType[*crash](err)
	return crashed && c.value != nil
}

func offsets(span checkpoint.Skip) string {
	if span.Until-span.From <= 1 {
		return fmt.Sprint(span.From)
	}
	return fmt.Sprintf("%d-%d", span.From, span.Until-1)
}

func skipCommand(source *Inlet, span checkpoint.Skip) string {
	return fmt.Sprintf("`weir skip --source %s --partition %s --offset %s`", terminal.Quote(source.Name), terminal.Quote(span.Partition), offsets(span))
}
