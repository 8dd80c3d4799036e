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
	var places []string
	for _, source := range slices.Sorted(maps.Keys(s.Inputs)) {
		for _, r := range s.Inputs[source].Ranges {
			if r.Partition != "" && !r.Forget {
				places = append(places, fmt.Sprintf("%q, partition %q, offsets %d to %d", source, r.Partition, r.From.Offset, r.Until.Offset))
			}
		}
	}
	const most = 8
	if len(places) > most {
		places = append(places[:most], fmt.Sprintf("and %d more ranges", len(places)-most))
	}
	if s.Durable() && s.run.Shard.Alone() {
		err = fmt.Errorf("%w\nfix the code, or pass over a record with `weir skip`, or the whole batch with `weir intent skip`", err)
	}
	if places == nil {
		return err
	}
	return fmt.Errorf("reading %s: %w", strings.Join(places, "; "), err)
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
