package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/retry"
)

// A crash is a user's function that did not return.
type crash struct {
	value any // what it panicked with, or nil if it called runtime.Goexit
	stack []byte
}

func (c *crash) Error() string {
	if c.value == nil {
		return fmt.Sprintf("runtime.Goexit was called, as t.Fatal does\n\n%s", c.stack)
	}
	return fmt.Sprintf("panic: %v\n\n%s", c.value, c.stack)
}

// locate says what a batch had read when a user's function crashed, and how to
// get past it. Other errors already say where they are.
func (s *Step) locate(err error) error {
	if _, crashed := errors.AsType[*crash](err); !crashed {
		return err
	}
	if s.Durable() && s.run.Shard.Alone() {
		err = fmt.Errorf("%w\nfix the code, or pass over a record with `weir skip`, or the whole batch with `weir intent skip`", err)
	}
	if ranges := describeRanges(s.Inputs); ranges != "" {
		return fmt.Errorf("reading %s: %w", ranges, err)
	}
	return err
}

// locateWrite is locate for a sink's error. If the sink refused the batch, it says
// what the batch had read.
func (s *Step) locateWrite(err error) error {
	_, crashed := errors.AsType[*crash](err)
	overtaken := errors.Is(err, checkpoint.ErrLedger) || errors.Is(err, checkpoint.ErrDeposed)
	ranges := describeRanges(s.JobInputs)
	if crashed || overtaken || !retry.IsPermanent(err) || ranges == "" {
		return s.locate(err)
	}
	return fmt.Errorf("%w (the batch read %s)", err, ranges)
}

// describeRanges lists the first few ranges of a batch, or returns "" if it has none.
func describeRanges(inputs map[string]checkpoint.Input) string {
	var places []string
	for _, source := range slices.Sorted(maps.Keys(inputs)) {
		for _, r := range inputs[source].Ranges {
			if r.Partition != "" && !r.Forget {
				places = append(places, fmt.Sprintf("%q, partition %q, offsets %d to %d", source, r.Partition, r.From.Offset, r.Until.Offset))
			}
		}
	}
	const most = 8
	if len(places) > most {
		places = append(places[:most], fmt.Sprintf("and %d more ranges", len(places)-most))
	}
	return strings.Join(places, "; ")
}

// catch calls f, and returns its error or its crash, which is not worth
// retrying. F gets a goroutine of its own, since nothing can stop a Goexit.
func catch(f func() error) error {
	result := make(chan error, 1)
	go func() {
		returned := false
		defer func() {
			if !returned {
				result <- retry.Permanent(&crash{recover(), debug.Stack()})
			}
		}()
		result <- f()
		returned = true
	}()
	return <-result
}

// attempt calls a user's function until it succeeds, fails permanently, crashes
// or ctx ends.
func (b *Board) attempt(ctx context.Context, site *Site, log *slog.Logger, what string, f func() error) error {
	return b.watch(site.String(), func() error { return catch(f) }, func(attempt func() error) error { return retry.Do(ctx, log, what, attempt) })
}
