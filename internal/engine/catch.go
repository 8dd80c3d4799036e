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

// locate says what was being read when a user's function crashed. Other errors
// already say where they are.
func locate(inputs map[string]checkpoint.Input, err error) error {
	var places []string
	for _, source := range slices.Sorted(maps.Keys(inputs)) {
		for _, r := range inputs[source].Ranges {
			if r.Partition != "" && !r.Forget {
				places = append(places, fmt.Sprintf("%q, partition %q, offsets %d to %d", source, r.Partition, r.From.Offset, r.Until.Offset))
			}
		}
	}
	if _, crashed := errors.AsType[*crash](err); !crashed || places == nil {
		return err
	}
	const most = 8
	if len(places) > most {
		places = append(places[:most], fmt.Sprintf("and %d more ranges", len(places)-most))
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
func attempt(ctx context.Context, log *slog.Logger, what string, f func() error) error {
	return retry.Do(ctx, log, what, func() error { return catch(f) })
}
